"""`compare`, on real pairs and on programs whose every time is set by their script."""

import json

import pytest

from support import recordings, tool
from support.script import MS, US, Script

RTX = "kineto/rtx5080_pair/baseline_eager.json.gz", "kineto/rtx5080_pair/candidate_cudagraph.json.gz"


def compare(*words, **options):
    output = tool.document("compare", *words, **options)
    if output["explained_delta_ns"] is not None:
        for field in ("contributions", "causes"):
            assert sum(row["delta_ns"] for row in output[field]) == output["explained_delta_ns"]
        assert output["explained_delta_ns"] + output["unexplained_ns"] == output["delta_ns"]
    return output


def real(*names, flags=()):
    return compare(*map(recordings.path, names), *flags)


def play(work, spans=None, kernel_ns=10 * US, sync=True, **options):
    """Each span takes its time on the host, and then launches one kernel."""
    script, busy_until = Script(), 0

    def body(_):
        nonlocal busy_until
        for name, (time, kernel) in (spans or {"load": (MS, "a"), "compute": (2 * MS, "b")}).items():
            with script.range(name.rstrip("+")):
                after = max(US, busy_until - script.wait(time).now)
                busy_until = script.now + after + kernel_ns
                script.launch(kernel, after=after, for_=kernel_ns)
        if sync:
            with script.call("cudaDeviceSynchronize_v3020"):
                script.wait(kernel_ns)

    return script.steps(16, body).wait(1000 * MS).play(work, **options).folder


def runs(folder, loads):
    folder.mkdir()
    for number, load in enumerate(loads):
        spans = {"load": (load * US, "a"), "compute": (2 * MS, "b")}
        play(folder.with_name(f"work-{folder.name}-{number}"), spans).rename(folder / f"run{number}")
    return folder


def test_a_cuda_graph_gains_sixty_percent_in_host_and_launch_time():
    output = real(*RTX)
    assert output["verdict"] == "improved" and output["basis"] == "updates"
    assert output["change_percent"] == pytest.approx(-60, abs=6)
    causes = {row["cause"]: row["delta_ns"] for row in output["causes"]}
    assert causes["host"] + causes["call"] + causes["launch_latency"] < 0.9 * output["delta_ns"]
    gone = tool.by("code", output["findings"])["launch_bound"]
    assert gone["change"] == "gone" and gone["predicted_gain_ns"] == pytest.approx(gone["seen_gain_ns"], rel=0.2)
    assert real(*RTX[::-1])["verdict"] == "regressed"


@pytest.mark.parametrize(("names", "status"), [(RTX, 0), (RTX[::-1], 1), ((RTX[0], "kineto/cpu_only.json.gz"), 3)])
def test_fail_on_regression(names, status):
    paths = list(map(recordings.path, names))
    tool.tracegraph("compare", *paths)
    tool.tracegraph("compare", *paths, "--fail-on-regression", status=status)


def test_mnist_is_judged_by_its_mean_with_both_warnings():
    output = real("nsight/mnist-before", "nsight/mnist-after")
    assert output["change_percent"] == pytest.approx(-23, abs=2)
    assert [output[side]["mean_ns"] / MS for side in ("baseline", "candidate")] == pytest.approx([154, 119], rel=0.025)
    assert output["contributions"][0]["path"].startswith("Data loading")
    warnings = {row["code"]: row["message"] for row in output["warnings"]}
    assert "candidate" in warnings["alternating_updates"] and "whole run got slower" in warnings["time_outside_updates"]
    assert [output[side]["before_ns"] / 1e9 for side in ("baseline", "candidate")] == pytest.approx(
        [2.9, 5.2], abs=0.15
    )


def test_kernel_summaries_compare_by_kernel():
    names = [
        f"nsight/wild/{name}__cuda_gpu_kern_sum_cuda_gpu_kern_sum.csv" for name in ("l20-active", "l20-flashinfer")
    ]
    output = real(*names, flags=("--limit", 1000))
    assert (output["verdict"], output["delta_ns"]) == ("inconclusive", None) and "no_timeline" in tool.gap_codes(output)
    for name, side in zip(names, ("baseline_ns", "candidate_ns"), strict=True):
        theirs = [int(row["Total Time (ns)"]) for row in recordings.rows(recordings.path(name))]
        assert sorted(row[side] for row in output["kernels"] if row[side]) == sorted(theirs)


def test_another_gpu_is_listed_and_another_workload_is_refused():
    output = real("kineto/qwen_pair/h100.json.gz", "kineto/qwen_pair/mi300x.json.gz")
    assert output["verdict"] == "inconclusive" and "gpu" in tool.by("field", output["differences"])
    other = ("nsight/mnist-before", "nsight/gpt-emit-nvtx")
    assert [row["code"] for row in real(*other)["incomparable"]] == ["different_workloads"]
    assert real(*other, flags=["--allow-different"])["verdict"] != "incomparable"


def test_one_update_a_side_is_inconclusive():
    output = real(*RTX, flags=("--update", 3))
    assert (output["verdict"], output["interval"]) == ("inconclusive", None) and output["delta_ns"] < -MS


def test_every_kind_of_change_by_hand(tmp_path):
    before = {"same": (MS, "a"), "slower": (MS, "a"), "old": (MS, "a"), "kernel": (MS, "a"), "twice": (MS, "a")}
    after = before | {"slower": (6 * MS, "a"), "new": (3 * MS, "a"), "kernel": (MS, "b"), "twice+": (2 * MS, "a")}
    del after["old"]
    sides = play(tmp_path / "a", before), play(tmp_path / "b", after)
    output = compare(*sides)
    overhead = 4 * US  # Of a span with its launch.
    assert (output["verdict"], output["delta_ns"], output["unexplained_ns"]) == ("regressed", 9 * MS + overhead, 0)
    rows = [(row["path"], row["change"], round(row["delta_ns"] / MS)) for row in output["contributions"]]
    assert rows[:4] == [
        ("step/slower", "time_changed", 5),
        ("step/new", "added", 3),
        ("step/twice", "count_changed", 2),
        ("step/old", "removed", -1),
    ]
    assert ("step/kernel", "kernel_changed", 0) in rows
    assert output["totals"]["launches"] == {"baseline": 5, "candidate": 6, "delta": 1}
    assert [row["path"] for row in compare(*sides, "--limit", 1)["contributions"]] == ["step/slower", "[remainder]"]


def test_with_several_runs_the_run_is_the_sample(tmp_path):
    baseline = runs(tmp_path / "a", [900, 1000, 1100])
    noisy = compare(baseline, runs(tmp_path / "b", [1000, 1100, 1200]))
    # The standard error is 100 us times the root of 2/3, and t is 2.776 at 4 degrees of freedom.
    assert (noisy["basis"], noisy["verdict"], noisy["delta_ns"]) == ("runs", "inconclusive", 100 * US)
    assert noisy["interval"]["high_ns"] == pytest.approx(326.7 * US, rel=0.001) and noisy["more_runs"] == 17 - 3
    assert compare(baseline, baseline, "--tolerance", 10)["verdict"] == "equivalent"
    one_each = compare(baseline / "run1", baseline / "run2")
    assert one_each["verdict"] == "regressed" and one_each["warnings"][0]["code"] == "blind_to_run_noise"


def test_host_times_say_nothing_while_the_backlog_grows(tmp_path):
    def sides(name, **options):
        return [play(tmp_path / f"{name}{ms}", kernel_ns=ms * MS, sync=False, **options) for ms in (4, 5)]

    output = compare(*sides("one"))
    assert output["verdict"] == "inconclusive" and "--steps" in output["advice"]
    assert compare(*sides("many", updates=4))["verdict"] == "regressed"


def test_tags_and_simulations(tmp_path):
    baseline = play(tmp_path / "a", tags="batch=8,git_sha=a")
    output = compare(baseline, play(tmp_path / "b", tags="batch=8,git_sha=b"))
    assert output["verdict"] == "equivalent" and [row["field"] for row in output["differences"]] == ["tag:git_sha"]
    assert compare(baseline, play(tmp_path / "c", tags="batch=9"))["incomparable"][0]["code"] == "different_tags"
    header, *rest = tool.dumps(baseline)[0].read_text().splitlines()
    (tmp_path / "s.jsonl").write_text("\n".join([json.dumps(json.loads(header) | {"simulated": True}), *rest, ""]))
    output = compare(baseline, tmp_path / "s.jsonl")
    assert output["simulated"] and output["incomparable"][0]["code"] == "simulated_and_real"


def test_a_report_holds_the_comparison():
    baseline, candidate = map(recordings.path, RTX)
    assert tool.document("report", candidate, "--baseline", baseline)["comparison"] == real(*RTX)
    assert "**improved: " in tool.tracegraph("report", candidate, "--baseline", baseline).stdout


@pytest.mark.parametrize(
    ("key", "comparable"),
    [("model", False), ("model_variant", False), ("torch_dtype", False), ("dataset-version", False), ("name", False),
     ("commit", True), ("CI_JOB_ID", True), ("torch.version", True)],
)  # fmt: skip
def test_a_tag_may_differ_if_its_key_is_reserved_or_a_release_let_it_through(key, comparable, tmp_path):
    sides = [play(tmp_path / value, tags=f"{key}={value}") for value in ("7b", "70b")]
    output = compare(*sides)
    assert output["verdict"] == ("equivalent" if comparable else "incomparable")
    warned = "unreserved_tag" in [row["code"] for row in output["warnings"]]
    assert warned == (comparable and key != "commit")
    assert comparable or output["reason"].endswith(f"--ignore-tag {key}")
    assert compare(*sides, "--ignore-tag", key, "--ignore-tag", "other")["verdict"] == "equivalent"
