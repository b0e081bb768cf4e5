"""LLM serving. Every run of several steps here is constructed: the real recordings hold one step each."""

import gzip
import json

import pytest

from support import recordings, runs, tool
from support.script import MS, Script
from support.traces import Kineto, Nsight

PREFILL, DECODE = (2, 900, 0), (0, 0, 16)
AROUND = 20 + runs.SCHEDULER
ENGINES = [runs.vllm, runs.sglang, runs.tensorrt_llm]
REAL = {
    "kineto/rocm_vllm_decode_hipgraph.json.gz": ("decode", 32),
    "models/mi300_vllm_mixed_piecewise.json.gz": ("mixed", 8192),
    "models/mi300x_sglang_prefill.json.gz": ("prefill", 15360),
}


def requests(count=5, decode=5000, decodes=10, idle=0):
    request = [(PREFILL, 40_000, 0), *[(DECODE, decode, 0)] * (decodes - 1), (DECODE, decode, idle)]
    return [(DECODE, decode, 0), *request * count]


def kinds(output):
    return tool.by("kind", output["run"]["kinds"])


@pytest.mark.parametrize("writer", [Kineto, Nsight])
@pytest.mark.parametrize("mark", ENGINES)
def test_each_kind_of_step_is_reported_by_itself(mark, writer, tmp_path):
    path = runs.serving(requests(), mark, writer()).save(tmp_path)
    rows = tool.query(path, "steps")
    assert [(row["kind"], row["requests"], row["tokens"]) for row in rows[1:3]] == [
        ("prefill", 2, 900),
        ("decode", 16, 16),
    ]
    output = tool.summary(path)
    for kind, steps, time, tokens in (("prefill", 5, 40_000 + AROUND, 900), ("decode", 50, 5000 + AROUND, 16)):
        row = kinds(output)[kind]
        assert (row["steps"], row["p50_ns"], row["p99_ns"]) == (steps, 1000 * time, 1000 * time)
        assert row["tokens_per_s"] == pytest.approx(1e6 * tokens / time, rel=1e-4)
        assert row["scheduler_wait_ns"] == 1000 * runs.SCHEDULER
    assert not {"slow_steps", "periodic_slow_steps"} & {row["code"] for row in output["findings"]}


@pytest.mark.parametrize("mark", ENGINES)
def test_our_own_dumps_know_the_marks(mark, tmp_path):
    script = Script()
    for number, (batch, time, _) in enumerate(requests(), 1):
        if number == 7:
            script.add("await_idle")
        with script.range(mark(*batch)):
            script.launch()
            script.wait(1000 * time)
    found = kinds(tool.summary(script.play(tmp_path).folder))
    assert found["prefill"]["p50_ns"] == pytest.approx(40 * MS, rel=0.01)
    assert found["decode"]["tokens_per_s"] == pytest.approx(16 / 0.005, rel=0.01)


def test_waiting_for_requests_is_idle_capacity(tmp_path):
    output = tool.summary(runs.serving([*requests(idle=500_000), (PREFILL, 40_000, 0)]).save(tmp_path))
    assert output["run"]["idle_ns"] == 5 * 500 * MS and kinds(output)["decode"]["p99_ns"] == 1000 * (5000 + AROUND)
    assert max(row["gain_ns"] or 0 for row in output["findings"]) < 5 * MS


def test_a_pause_while_requests_wait_is_a_slow_step(tmp_path):
    steps = requests()
    steps[15] = (DECODE, 5000, 200_000)
    output = tool.summary(runs.serving(steps).save(tmp_path))
    assert output["run"]["idle_ns"] == 0
    assert tool.by("code", output["findings"])["slow_steps"]["evidence"]["extra_ns"] == 200 * MS


def test_a_pause_before_a_prefill_that_joins_running_requests_is_not_idle(tmp_path):
    steps = [
        step
        for n in range(8, 18)
        for step in [((0, 0, n), 5000, 0)] * 9 + [((0, 0, n), 5000, 100_000), ((1, 99, 0), 9000, 0)]
    ]
    assert (
        tool.summary(runs.serving([*steps, ((0, 0, 18), 5000, 0)], runs.sglang).save(tmp_path))["run"]["idle_ns"] == 0
    )


def test_files_that_are_no_ranks_are_passed_over(tmp_path):
    for rank in (0, 1):
        trace = runs.serving(requests(), trace=Kineto(pid=100 + rank, device=rank))
        trace.save(tmp_path / f"rank{rank}.17.pt.trace.json", distributedInfo={"rank": rank, "world_size": 2})
    Kineto(pid=7).span("add_request", 1000, 50).save(tmp_path / "host_7.async_llm.17.pt.trace.json")
    (tmp_path / "profiler_out_0.txt").write_text("Name  Self CPU %\n")
    output = tool.summary(tmp_path)
    assert output["provenance"]["processes"] == 2 and kinds(output)["prefill"]["steps"] == 5


def test_runs_are_compared_kind_by_kind(tmp_path):
    def compare(candidate):
        sides = (
            runs.serving(steps).save(tmp_path / f"{name}.json") for name, steps in (("a", requests()), ("b", candidate))
        )
        return tool.document("compare", *sides)

    assert compare(requests(decodes=40))["verdict"] == "equivalent"
    slower = compare(requests(decodes=40, decode=6064))
    assert slower["verdict"] == "regressed"
    assert {row["kind"]: row["change_percent"] for row in slower["kinds"]} == {"prefill": 0, "decode": 20}
    chunked = [((1, 100, 0), *rest) if batch == PREFILL else (batch, *rest) for batch, *rest in requests()]
    assert compare(chunked)["verdict"] == "inconclusive"
    assert compare([((0, 0, 200), 9000, 0)] * 30)["verdict"] == "incomparable"


def real_events(name):
    events = json.loads(gzip.decompress(recordings.path(name).read_bytes()))["traceEvents"]
    kept = ("user_annotation", "cuda_runtime", "cuda_driver", "kernel", "gpu_memcpy", "gpu_memset")
    return [event for event in events if event.get("cat") in kept and event["ph"] == "X"]


@pytest.mark.parametrize("name", REAL)
def test_a_real_step_and_a_run_constructed_from_it(name, tmp_path):
    (row,) = tool.query(recordings.path(name), "steps")
    assert (row["kind"], row["tokens"]) == REAL[name]
    events, trace = real_events(name), Kineto()
    length = max(event["ts"] + event["dur"] for event in events) - min(event["ts"] for event in events) + 500
    for copy in range(8):
        for event in events:
            ids = {
                key: event["args"][key] + copy * 10**8 for key in ("correlation", "External id") if key in event["args"]
            }
            trace.events.append(event | {"ts": event["ts"] + copy * length, "args": event["args"] | ids})
    (figures,) = tool.summary(trace.save(tmp_path))["run"]["kinds"]
    assert (figures["kind"], figures["steps"]) == (row["kind"], 6)
    assert figures["tokens_per_s"] == pytest.approx(1e6 * row["tokens"] / length, rel=0.001)
