"""Source lines from the stacks in imported traces."""

import pytest

from support import recordings, tool, traces


def frame(trace, name, start, length, tid=100):
    return trace.span(name, start, length, "python_function", tid)


def launch(trace, start, length, tid=100):
    number = next(trace.ids)
    trace.events += [
        traces.event("cudaLaunchKernel", start, 2, "cuda_runtime", tid=tid, correlation=number),
        traces.event("work", start + 5, length, "kernel", pid=0, tid=7, correlation=number, device=0, stream=7),
    ]


def sources_of_kernels(trace, tmp_path):
    path = traces.save(tmp_path / "trace.json", trace.events)
    return [row["source"] and tuple(row["source"].values()) for row in tool.query(path, "kernel-runs", "--whole")]


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        (
            [
                "train.py(3): main",
                "net/model.py(9): forward",
                "torch/nn/linear.py(1): forward",
                "<built-in function mm>",
            ],
            1,
        ),
        (["train.py(3): main", "transformers/trainer.py(70): train", "contextlib.py(5): __enter__"], 0),
        (
            [
                "/opt/bin/vllm(8): <module>",
                "vllm/worker.py(4): run",
                "vllm/util.py(2): wrapper",
                "triton/jit.py(6): run",
            ],
            1,
        ),
        (
            [
                "/a b/torch/go.py(2): go",
                "/x/lib/python3.12/site-packages/new/a.py(1): f",
                "/x/lib/python3.12/os.py(1): g",
            ],
            0,
        ),
        (["threading.py(9): run", "/x/dist-packages/new/a.py(1): f", "/tmp/torchinductor_me/c/c.py(7): call"], 1),
        (["train.py(3): main", "train.py(22): accuracy", "train.py(22): <listcomp>", "train.py(22): <genexpr>"], 1),
        (["train.py(3): main", "data.py(3): <genexpr>"], 1),
        (["threading.py(9): run", "torch/autograd/function.py(3): apply"], None),
    ],
)
def test_the_source_is_the_innermost_frame_of_the_user_or_else_of_a_package(stack, expected, tmp_path):
    trace = traces.Kineto()
    for depth, name in enumerate(stack):
        frame(trace, name, depth, 100 - 2 * depth)
    launch(trace, 20, 10)
    (found,) = sources_of_kernels(trace, tmp_path)
    assert (found and "{}({}): {}".format(*found)) == (None if expected is None else stack[expected])


@pytest.mark.parametrize("kind", ["<listcomp>", "<dictcomp>", "<setcomp>"])
def test_a_comprehension_is_a_line_of_its_function(kind, tmp_path):
    trace = traces.Kineto()
    for depth, name in enumerate(["train.py(1): <module>", "train.py(20): rank", f"train.py(23): {kind}"]):
        frame(trace, name, depth, 100 - 2 * depth)
    launch(trace, 20, 10)
    assert sources_of_kernels(trace, tmp_path) == [("train.py", 23, "rank")]


def test_a_backward_kernel_gets_the_call_stack_of_its_forward_operator(tmp_path):
    trace = traces.Kineto()
    stack = {"Call stack": "torch/nn/linear.py(9): forward;model.py(12): forward;train.py(30): <module>;"}
    trace.span("aten::mm", 0, 20, "cpu_op", **stack, **{"Sequence number": 4})
    trace.span("autograd::engine::evaluate_function: MmBackward0", 50, 20, "cpu_op", 101, **{"Sequence number": 4})
    trace.span("aten::add", 80, 10, "cpu_op", **{"Call stack": ""})
    for start, tid in ((5, 100), (55, 101), (82, 100)):
        launch(trace, start, 7, tid)
    assert sources_of_kernels(trace, tmp_path) == [("model.py", 12, "forward")] * 2 + [None]


def test_a_stall_is_blamed_on_the_function_that_fills_it_and_its_query_shows_that_time(tmp_path):
    trace = traces.Kineto()
    frame(trace, "train.py(1): main", 0, 10_000)
    frame(trace, "train.py(20): log", 100, 9000)
    frame(trace, "json/__init__.py(5): dump", 200, 8000)
    for start in (10, 9900):
        launch(trace, start, 50)
    path = traces.save(tmp_path / "trace.json", trace.events)
    first = tool.query(path, "findings")[0]
    assert first["source"] == {"file": "train.py", "line": 20, "function": "log"}
    assert "log (train.py:20)" in first["message"] and "--kind sources" in first["query"]
    rows = tool.by("function", tool.query(path, "sources", "--select", "[no span]"))
    assert (rows["log"]["host_ns"], rows["log"]["kernel_ns"], rows["main"]["kernel_ns"]) == (9_000_000, 0, 100_000)


def test_a_module_inside_one_of_its_class_counts_once(tmp_path):
    trace = traces.Kineto()
    for name, start, length in (("Block_0", 0, 100), ("Block_1", 10, 40), ("Linear_0", 15, 20), ("Linear_1", 60, 20)):
        frame(trace, f"nn.Module: {name}", start, length)
    launch(trace, 20, 3)
    launch(trace, 65, 4)
    rows = tool.query(traces.save(tmp_path / "trace.json", trace.events), "module-types", "--whole")
    assert {row["type"]: (row["modules"], row["forward_ns"], row["kernel_ns"]) for row in rows} == {
        "Block": (2, 100_000, 7000),
        "Linear": (2, 40_000, 7000),
    }


def test_sglang_gives_a_line_for_each_gemm_and_the_time_of_each_module():
    path = recordings.path("models/mi300x_sglang_prefill.json.gz")
    gemms = [row for row in tool.query(path, "kernel-runs") if row["class"] == "gemm"]
    assert len(gemms) >= 4 * 36 and all("/sglang/srt/layers/" in row["source"]["file"] for row in gemms)
    times = {row["type"]: row["kernel_ns"] / 1e6 for row in tool.query(path, "module-types")}
    expected = {"MergedColumnParallelLinear": 243.643, "RowParallelLinear": 124.931, "QKVParallelLinear": 51.295}
    for name, time in (expected | {"RMSNorm": 26.259}).items():
        assert times[name] == pytest.approx(time, abs=0.001)


def test_a_trace_without_stacks_has_null_sources_and_a_gap():
    path = tool.FIXTURES / "device.tracegraph.jsonl"
    assert {row["source"] for kind in ("findings", "spans", "kernel-runs") for row in tool.query(path, kind)} == {None}
    assert "no_sources" in tool.gap_codes(tool.document("query", path, "--kind", "sources"))
