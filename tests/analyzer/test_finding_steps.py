"""Which steps a trace has, when no flag says."""

import pytest

from support import tool
from support.traces import Kineto, Nsight, event, process, save, thread

US = 1000


def found(path):
    summary = tool.summary(path)
    return summary["updates"]["basis"], summary["updates"]["count"], summary["totals"]["wall_ns"]


@pytest.mark.parametrize("small", ["Kokkos::fence: Unnamed Global Fence", "NoOp", "halo_send"])
def test_a_small_range_that_repeats_often_is_not_the_step(small, tmp_path):
    export = Nsight()
    for start in range(1000, 31000, 10070):
        for i in range(4):
            export.range(small, start + 10 * i, start + 10 * i + 2)
        export.range("Compute Integrals", start + 40, start + 10060).launch(
            "integrals", start + 41, start + 50, start + 10050
        )
        export.call("cudaDeviceSynchronize", start + 48, start + 10055)
    path = export.save(tmp_path)
    assert found(path) == ("repeating_range", 3, 10070 * US)
    assert tool.summary(path)["updates"]["marker"] == "Compute Integrals"


@pytest.mark.parametrize(
    "name",
    ["execute_32_context_0(sq0sk0)_generation_32(sq32sk{})", "step[DECODE bs={}]", "request {} of user 7 (t={}ms)"],
)
def test_names_that_differ_only_in_their_numbers_are_one(name, tmp_path):
    trace = Kineto()
    for i in range(6):
        trace.span(name.format(4096 + 32 * i, i), 1000 * i, 900).launch(
            "graph_kernel", 1000 * i + 5, 1000 * i + 20, 800
        )
    path = trace.save(tmp_path)
    summary = tool.summary(path)
    assert (summary["updates"]["count"], summary["totals"]["wall_ns"], summary["devices"][0]["busy_ns"]) == (
        6,
        1000 * US,
        800 * US,
    )
    assert [row["count"] for row in tool.query(path, "spans", "--update", 2, "--updates", 4)] == [4]
    assert tool.summary(path, "--between", summary["updates"]["marker"])["updates"]["count"] == 6


def test_a_counter_in_a_childs_name_goes_and_a_layers_number_stays(tmp_path):
    trace = Kineto()

    def step(at):
        trace.span(f"data copy in {at // 1000 + 20}", at + 1, 100)
        for layer in (3, 4):
            trace.span(f"layer_{layer}", at + 100 * layer, 90).span(
                f"batch {at}: part {layer}", at + 100 * layer + 300, 90
            )

    rows = tool.query(trace.steps(5, step).save(tmp_path), "spans", "--update", 2, "--updates", 3)
    assert {row["path"].removeprefix("ProfilerStep/"): row["count"] for row in rows} == dict.fromkeys(
        ["ProfilerStep", "data copy in", "layer_3", "layer_4", "batch #: part 3", "batch #: part 4"], 3
    )


def test_a_cuda_event_is_no_range(tmp_path):
    trace = Kineto()
    for at in range(1000, 5000, 1000):
        trace.operator("aten::mm", at, 20).launch("gemm", at + 5, at + 20, 400)
        trace.call("cudaEventRecord", at + 25, 2).work("cudaEvent", at + 26, 0, "cuda_event")
    path = trace.save(tmp_path)
    assert tool.summary(path)["updates"]["mode"] == "whole"
    assert [(row["path"], row["count"]) for row in tool.query(path, "spans")] == [("aten::mm", 4)]


def test_jaxs_step_numbers(tmp_path):
    events = [process(1, "/device:GPU:0"), process(701, "/host:CPU")]
    for i in range(4):
        events += [
            event("fit", 1000 * i, 100, pid=701, step_num=str(i)),
            event("fusion", 1000 * i + 10, 5, pid=701, correlation_id=str(i + 1)),
            event("fusion", 1000 * i + 20, 700, pid=1, tid=13, correlation_id=str(i + 1), kernel_details="regs:16"),
        ]
    assert found(save(tmp_path / "t.json", events)) == ("framework_mark", 4, 1000 * US)


@pytest.mark.parametrize(("name", "scope"), [("iteration {}", "g"), ("tick", "t")])
def test_marks_written_as_instants(name, scope, tmp_path):
    trace = Kineto()
    for i in range(4):
        trace.instant(name.format(i), 1000 * i, scope).launch(f"kernel_{i}", 1000 * i + 5, 1000 * i + 20, 700)
    assert found(trace.save(tmp_path))[1:] == (4, 1000 * US)


class Loop(Kineto):
    """A program without ranges. Each launch takes 100 us, on the host and on the GPU."""

    now = 0

    def run(self, *names):
        for name in names:
            if name == "sync":
                self.call("cudaDeviceSynchronize", self.now, 5)
            else:
                self.launch(name, self.now, self.now + 10, 80)
            self.now += 100
        return self


LAYER = ["norm", "qkv_gemm", "attention", "mlp_gemm"]
TOKEN = ["embed", *LAYER * 6, "head_gemm", "argmax", "sync"]


@pytest.mark.parametrize(
    ("before", "turn", "count"),
    [
        (["init", "fill", "fill"], ["stencil", "halo", "sync"], 20),
        ([], ["relax"] * 8 + ["sync"], 6),
        (["embed", *["norm", "big_gemm", "flash", "big_gemm", "cache"] * 6, "head_gemm", "argmax", "sync"], TOKEN, 12),
        (["init"], [*LAYER * 4, "loss", *["backward_gemm", "norm_backward"] * 8, "adam"], 4),
    ],
    ids=["plain", "every 8th kernel", "generation", "training"],
)
def test_the_period_of_the_launches(before, turn, count, tmp_path):
    trace = Loop().run(*before)
    trace.now += 500_000
    path = trace.run(*turn * count).save(tmp_path)
    basis, steps, wall = found(path)
    assert (basis, wall) == ("repeating_launches", len(turn) * 100 * US)
    assert count <= steps <= count + 1
    assert "repeats" in tool.summary(path)["updates"]["found"]


def test_logging_every_few_steps_is_not_the_period(tmp_path):
    trace = Loop()
    for _ in range(5):
        trace.run(*[*LAYER * 3, "loss", "adam"] * 10, "mean", "sync")
    assert found(trace.save(tmp_path)) == ("repeating_launches", 50, 1400 * US)


def test_the_layers_of_one_pass_are_not_steps(tmp_path):
    assert found(Loop().run("embed", *LAYER * 24, "head_gemm").save(tmp_path))[:2] == ("nothing_repeats", 1)


def test_the_period_of_the_operators_without_a_gpu(tmp_path):
    trace = Kineto().operator("aten::randn", 0, 50_000)
    names = ["aten::embedding", *["aten::linear", "aten::gelu"] * 4, "aten::argmax"] * 8
    for i, name in enumerate(names):
        trace.operator(name, 50_000 + 100 * i, 90)
    assert found(trace.save(tmp_path)) == ("repeating_operators", 8, 1000 * US)


def test_a_baseline_keeps_the_selection_that_it_was_made_with(tmp_path):
    path, baseline = Loop().run(*["stencil", "sync"] * 20).save(tmp_path), tmp_path / "baseline"
    tool.tracegraph("check", path, "--whole", "--baseline", baseline, "--update-baseline")
    assert tool.document("check", path, "--baseline", baseline)["passed"]


@pytest.mark.parametrize("inner", ["update", "iteration"])
def test_a_conventional_name_inside_the_real_step(inner, tmp_path):
    trace = Kineto()
    for at in range(1000, 49000, 6000):
        trace.span("timestep", at, 5990).launch("advect", at + 1, at + 10, 5000)
        for i in range(20):
            trace.span(inner, at + 5020 + 45 * i, 40).launch("spmv", at + 5021 + 45 * i, at + 5030 + 45 * i, 30)
    assert found(trace.save(tmp_path)) == ("repeating_range", 8, 6000 * US)


@pytest.mark.parametrize(("outer", "inner"), [("forward", "unit{}"), ("infer", "transformer.h.{}"), ("infer", "mlp")])
def test_ranges_within_one_pass_are_not_steps(outer, inner, tmp_path):
    trace = Kineto().span(outer, 900, 3000).launch("embedding", 910, 920, 10)
    for i, at in enumerate(range(1000, 3400, 200)):
        trace.span(inner.format(i), at, 190)
        for j, name in enumerate(("norm", "gemm", "attention", "add")):
            trace.launch(name, at + 1 + 10 * j, at + 10 + 40 * j, 35)
    assert found(trace.save(tmp_path))[:2] == ("nothing_repeats", 1)


@pytest.mark.parametrize("name", ["player_turn", "process_block"])
def test_a_word_within_a_name_does_not_make_it_a_layer(name, tmp_path):
    trace = Kineto()
    for at in range(1000, 11000, 1000):
        trace.span(name, at, 990).launch("search", at + 1, at + 10, 800)
    assert found(trace.save(tmp_path)) == ("repeating_range", 10, 1000 * US)


def test_much_work_outside_the_steps_is_said(tmp_path):
    trace = Kineto().launch("big", 10, 20, 24000)
    for at in range(30000, 40000, 1000):
        trace.span("token", at, 990).launch("small", at + 1, at + 10, 600).call("cudaDeviceSynchronize", at + 9, 700)
        trace.launch("sample", at + 800, at + 810, 1)
    updates = tool.summary(trace.save(tmp_path))["updates"]
    assert updates["count"] == 10 and "80% of the GPU's work is outside" in updates["found"]


def test_a_tpu_that_the_host_runs_ahead_of(tmp_path):
    events = [process(1, "/device:TPU:0"), process(7, "/host:CPU"), thread(1, 1, "Steps"), thread(1, 3, "XLA Ops")]
    for i in range(6):
        events.append(event("train", 1000 + 300 * i, 280, pid=7, step_num=str(i)))
        events += [event(name, 1200 + 9000 * i, 8990, pid=1, tid=tid) for name, tid in ((str(i), 1), ("fusion", 3))]
    assert found(save(tmp_path / "trace.json", events)) == ("framework_mark", 6, 9000 * US)


def test_a_recording_without_steps_is_compared_with_all_of_the_other(tmp_path):
    for turns in (2, 40):
        trace = Kineto()
        for at in range(0, 1000 * turns, 1000):
            trace.launch("solve", at + 1, at + 10, 900).call("cudaDeviceSynchronize", at + 8, 992)
        trace.save(tmp_path / f"{turns}.json")
    comparison = tool.document("compare", tmp_path / "2.json", tmp_path / "40.json")
    assert (comparison["verdict"], comparison["delta_ns"]) == ("inconclusive", 38_000 * US)
