"""Whatever takes most of a step is the first finding, with advice that fits it."""

import pytest

from support import tool
from support.traces import Kineto, Nsight

US = 1000


def findings(path):
    return tool.query(path, "findings")


@pytest.mark.parametrize(("slow", "code"), [("conv", "module_loading"), ("relu", "slow_calls")])
def test_time_inside_a_launch(slow, code, tmp_path):
    """A kernel's first launch loads it. A later one is slow for another reason."""
    trace = (
        Kineto()
        .span("step", 900, 701_100)
        .launch("relu", 910, 920, 50)
        .operator("aten::cudnn_convolution", 1005, 700_020)
    )
    top = findings(trace.call("cudaLaunchKernel", 1010, 700_000).work(slow, 701_015, 100).save(tmp_path))[0]
    assert (top["code"], top["gain_ns"]) == (code, pytest.approx(700_000 * US, rel=0.001))


@pytest.mark.parametrize("has_launches", [False, True])
def test_a_copy_that_dominates(has_launches, tmp_path):
    trace = Kineto()
    for name, category, start, length in (
        ("Memcpy HtoD (Pinned -> Device)", "gpu_memcpy", 1000, 9700),
        ("gemm", "kernel", 10700, 300),
    ):
        if has_launches:
            trace.call("cudaMemcpyAsync" if start == 1000 else "cudaLaunchKernel", 980 + start / 1000, 5)
        trace.work(name, start, length, category)
    assert findings(trace.save(tmp_path))[0]["code"] == "dominant_copy"


@pytest.mark.parametrize("first", ["cudaMalloc_v3020", "cudaFree_v3020", "cuCtxCreate_v2"])
def test_the_first_call_is_start_up(first, tmp_path):
    export = (
        Nsight()
        .call(first, 1000, 141_000)
        .call("cudaMalloc_v3020", 141_010, 141_060)
        .launch("work", 141_080, 141_100, 143_100)
    )
    rows = findings(export.call("cudaDeviceSynchronize_v3020", 141_095, 143_105).save(tmp_path))
    assert (rows[0]["code"], rows[0]["gain_ns"]) == ("start_up", 140_000 * US)
    assert "allocation_calls" not in tool.by("code", rows)


@pytest.mark.parametrize(
    ("kernels", "names"),
    [
        (
            [
                f"void cutlass::device_kernel<{inner}>(Params)"
                for inner in (
                    "lib::dense_fp8::GemmKernel",
                    "lib::grouped_fp8::GemmKernel",
                    "flash::FlashAttnBwd<flash::Mainloop<2> >",
                )
            ],
            {"dense_fp8::GemmKernel", "grouped_fp8::GemmKernel", "FlashAttnBwd"},
        ),
        (["void fwd::scan<8>(P)", "void bwd::scan<8>(P)", "_Z4normIDF16bEvPT_"], {"fwd::scan", "bwd::scan", "norm"}),
    ],
)
def test_kernels_that_differ_are_separate_findings(kernels, names, tmp_path):
    trace = Kineto().span("step", 1000, 50)
    for i, name in enumerate(kernels):
        trace.launch(name, 1001 + 6 * i, 1020 + 300 * i, 300)
    assert {
        row["message"].split('"')[1]: row["gain_ns"]
        for row in findings(trace.save(tmp_path))
        if row["code"] == "dominant_kernel"
    } == dict.fromkeys(names, 150 * US)


def test_unexplained_time_comes_before_smaller_findings(tmp_path):
    trace = Kineto().span("step", 1000, 50).launch("first", 1001, 1020, 2000).launch("second", 1007, 9020, 2000)
    top = findings(trace.save(tmp_path))[0]
    assert (top["code"], top["gain_ns"], top["evidence"]["critical_ns"]) == ("unexplained_time", None, 6000 * US)


def test_every_kernel_over_a_tenth_has_a_finding(tmp_path):
    trace = Kineto().span("step", 1000, 50)
    for i in range(6):
        trace.launch(f"stage_{'abcdef'[i]}", 1001 + 6 * i, 1020 + 1000 * i, 1000)
    assert [row["code"] for row in findings(trace.save(tmp_path))] == ["dominant_kernel"] * 6


def test_gaps_between_queued_kernels(tmp_path):
    trace = Kineto().span("step", 1000, 20).call("cudaGraphLaunch", 1001, 5)
    for i in range(200):
        trace.work("tiny", 1010 + 3 * i, 1)
    top = findings(trace.save(tmp_path))[0]
    assert (top["code"], top["gain_ns"]) == ("latency", pytest.approx(200 * US, rel=0.03))


def test_many_small_operators_are_one_finding_and_no_data_loader(tmp_path):
    trace = Kineto().span("step", 1000, 20_100).launch("first", 1001, 1010, 10).launch("last", 21_050, 21_060, 10)
    for i in range(900):
        trace.operator(("aten::as_strided", "aten::view", "aten::result_type")[i % 3], 1020 + 22 * i, 20)
    rows = findings(trace.save(tmp_path))
    assert (rows[0]["code"], rows[0]["evidence"]["critical_ns"]) == ("small_operators", 18_000 * US)
    assert not [
        row for row in rows if "workers" in row["advice"] or ("aten::" in (row["path"] or "") and row is not rows[0])
    ]


def test_without_launches_the_span_during_the_idle_time_is_named(tmp_path):
    trace = Kineto()
    trace.steps(3, lambda at: trace.span("suppress", at + 300, 650).work("conv", at + 10, 200))
    top = tool.summary(trace.save(tmp_path))["findings"][0]
    assert (top["code"], top["path"], top["gain_ns"]) == ("host_stall", "ProfilerStep/suppress", None)
