"""With no flag, answers are about all the steps after warm-up. The runs are constructed, so the truth is known."""

import json
import random
from statistics import mean

import pytest

from support import runs, tool
from support.traces import Kineto

PATTERNS = ("slow_steps", "periodic_slow_steps", "drift")
STEP = 10_000
SEEDS = 200


def patterns(path):
    findings = json.loads(tool.tracegraph("query", path, "--kind", "findings", "--format", "json").stdout)["rows"]
    return {row["code"]: row for row in findings if row["code"] in PATTERNS}


def noise(chance, count):
    size = chance.uniform(0.002, 0.05)
    return [chance.lognormvariate(0, size) for _ in range(count)]


def plant_period(chance, factors):
    period, extra = chance.randint(2, len(factors) // 4), STEP * chance.uniform(1, 30)
    slow = range(chance.randrange(period) + 1, len(factors), period)
    trace = runs.training([STEP * each for each in factors], dict.fromkeys(slow, ("work", extra)))
    return trace, "periodic_slow_steps", extra / period, {"period": period}


def plant_outliers(chance, factors):
    slow = chance.sample(range(5, len(factors) - 1), chance.randint(1, 5))
    extras = {index: ("work", STEP * chance.uniform(5, 50)) for index in slow}
    cost = sum(extra for _, extra in extras.values()) / len(factors)
    return runs.training([STEP * each for each in factors], extras), "slow_steps", cost, {"count": len(slow)}


def test_a_long_stall_is_not_averaged_with_hiccups(tmp_path):
    extras = {10: ("log", 6000), 23: ("log", 7000), 41: ("fetch", 5_000_000)}
    evidence = patterns(runs.training([STEP] * 60, extras).save(tmp_path))["slow_steps"]["evidence"]
    assert (evidence["count"], evidence["extra_ns"]) == (1, 5 * 10**9)


def plant_drift(chance, factors):
    rise = STEP * chance.uniform(0.7, 4)
    times = [(STEP + rise * index / len(factors)) * each for index, each in enumerate(factors)]
    return runs.training(times), "drift", rise / 2, {}


def batches(chance, factors):
    steps = []
    for each in factors:
        tokens, decodes = (chance.randint(200, 4000), 0) if chance.random() < 0.15 else (0, chance.randint(1, 64))
        steps.append([(int(tokens > 0), tokens, decodes), (5000 + 20 * tokens + 100 * decodes) * each, 0])
    return steps


def plant_outliers_among_batches(chance, factors):
    steps, extra = batches(chance, factors), STEP * chance.uniform(8, 30)
    slow = chance.sample([step for step in steps[5:-1] if step[0][2]], 3)
    for step in slow:
        step[1] += extra
    return runs.serving(steps), "slow_steps", 3 * extra / len(steps), {"count": 3}


@pytest.mark.parametrize("plant", [plant_period, plant_outliers, plant_drift, plant_outliers_among_batches])
def test_what_is_planted_is_found_with_its_cost(plant, tmp_path):
    wrong = []
    for seed in range(SEEDS // 4):
        chance = random.Random(seed)
        trace, code, cost, evidence = plant(chance, noise(chance, chance.randint(80, 300)))
        found = patterns(trace.save(tmp_path))
        right = list(found) == [code] and found[code]["evidence"].items() >= evidence.items()
        if not right or found[code]["gain_ns"] != pytest.approx(1000 * cost, rel=0.1):
            wrong.append((seed, cost, evidence, [(row["gain_ns"], row["message"]) for row in found.values()]))
    assert not wrong


def test_noise_raises_nothing(tmp_path):
    raised = []
    for seed in range(SEEDS):
        chance = random.Random(seed)
        factors = [each ** chance.choice([1, 3]) for each in noise(chance, chance.randint(10, 300))]
        trace = runs.training([STEP * each for each in factors]) if seed % 4 else runs.serving(batches(chance, factors))
        raised += [(seed, row["message"]) for row in patterns(trace.save(tmp_path)).values()]
    assert len(raised) <= 0.02 * SEEDS, raised


@pytest.mark.parametrize("start", [[90_000, 60_000], [30_000] * 25, [STEP + 40_000 * 0.6**n for n in range(8)]])
def test_warm_up_is_left_out_however_long_it_is(start, tmp_path):
    output = tool.summary(runs.training(start + [STEP] * 60).save(tmp_path))
    assert (output["run"]["warmup_steps"], output["run"]["mean_ns"]) == (len(start), 1000 * STEP)
    assert not [row for row in output["findings"] if row["code"] in PATTERNS]


def test_work_that_shrinks_step_by_step_is_no_warm_up(tmp_path):
    times = [STEP + 50 * max(200 - index, 0) for index in range(500)]
    output = tool.summary(runs.training(times).save(tmp_path))
    assert output["run"]["mean_ns"] == pytest.approx(1000 * mean(times), rel=0.01)
    assert not [row for row in output["findings"] if row["code"] in (*PATTERNS, "warm_up")]


@pytest.mark.parametrize(("name", "cause"), [("save_checkpoint", "checkpoint"), ("validate", "evaluation")])
def test_a_slow_step_is_explained_once_in_parts_that_add_up(name, cause, tmp_path):
    path = runs.training([STEP] * 61, dict.fromkeys((19, 39, 59), (name, 1_000_000))).save(tmp_path)
    first, *others = tool.summary(path)["findings"]
    assert (first["code"], first["gain_ns"], first["evidence"]["cause"]) == ("periodic_slow_steps", 50_000_000, cause)
    assert first["parts"][0]["path"] == first["path"] == f"ProfilerStep/{name}"
    assert sum(part["extra_ns"] for part in first["parts"]) == first["evidence"]["extra_ns"] == 10**9
    assert all(name not in row["message"] for row in others)
    forecast = tool.document("whatif", path, "--fix", first["id"])
    assert (forecast["baseline_ns"], forecast["predicted_ns"]) == pytest.approx((60e6, 10e6), rel=0.001)


def test_gains_are_means_where_steps_alternate(tmp_path):
    path = runs.training([STEP] * 41, dict.fromkeys(range(1, 42, 2), ("data_loader", 60_000))).save(tmp_path)
    stall = tool.by("code", tool.summary(path)["findings"])["host_stall"]
    assert stall["gain_ns"] == pytest.approx(30e6, rel=0.03)
    assert tool.document("whatif", path, "--scale", "data_loader=0")["gain_ns"] == pytest.approx(30e6, rel=0.03)
    assert tool.document("whatif", path, "--scale", "data_loader=0", "--step", 2)["gain_ns"] == 60e6


def test_steps_that_overlap_by_rounding_are_all_counted(tmp_path):
    trace = Kineto()
    for number in range(20):
        trace.span(f"ProfilerStep#{number}", 1000 * number, 1000 + number % 2)
    assert len(tool.query(trace.save(tmp_path), "steps")) == 20


def test_heavy_tailed_noise_has_no_period(tmp_path):
    for seed in range(20):
        chance = random.Random(seed)
        path = runs.training([9000 + 1000 * chance.paretovariate(1.5) for _ in range(300)]).save(tmp_path)
        assert "periodic_slow_steps" not in patterns(path), seed


def test_work_that_follows_every_20th_step_is_not_looked_for_in_the_first(tmp_path):
    path = runs.training([STEP] * 201, dict.fromkeys(range(21, 201, 20), ("save", 100_000))).save(tmp_path)
    output = tool.summary(path, "--after", 0.001)  # The first step that is left is no warm-up.
    found = output["findings"][0]
    assert (output["run"]["warmup_steps"], found["evidence"]["slowest_update"]) == (0, 21)
    assert (found["evidence"]["period"], found["evidence"]["extra_ns"], found["gain_ns"]) == (20, 10**8, 5 * 10**6)


def test_a_period_that_is_a_multiple_of_another(tmp_path):
    extras = dict.fromkeys(range(9, 200, 10), ("log", 5000)) | dict.fromkeys(range(49, 200, 50), ("save", 105_000))
    findings = tool.summary(runs.training([STEP] * 201, extras).save(tmp_path))["findings"]
    costs = {row["evidence"]["period"]: row["gain_ns"] for row in findings if row["code"] == "periodic_slow_steps"}
    assert costs == {10: 500_000, 50: 2_000_000}


def test_a_lasting_change_is_neither_slow_steps_nor_warm_up(tmp_path):
    assert list(patterns(runs.training([STEP] * 100 + [15_000] * 100).save(tmp_path))) == ["drift"]
    assert tool.summary(runs.training([15_000] * 140 + [STEP] * 60).save(tmp_path))["run"]["warmup_steps"] == 1


def test_a_sample_says_so_and_has_the_slowest(tmp_path):
    path = runs.training([STEP] * 3000, {1234: ("rare", 3_000_000)}).save(tmp_path)
    output = tool.summary(path)
    assert output["run"]["sampled"] and output["run"]["analysed_steps"] < output["run"]["steps"]
    assert tool.by("code", output["findings"])["slow_steps"]["path"] == "ProfilerStep/rare"
    assert "a sample of" in tool.tracegraph("summary", path).stdout
    assert tool.summary(path, "--threads", 1)["findings"][0]["gain_ns"] == output["findings"][0]["gain_ns"]
