"""Waits as each profiler records them, and steps whose length unrelated work must not spoil."""

import pytest

from support import tool
from support.traces import Kineto, Nsight

US = 1000


def top(path):
    finding = tool.summary(path)["findings"][0]
    return finding["code"], finding["gain_ns"]


def waited(path):
    return [(row["blocking"], row["waited_ns"]) for row in tool.query(path, "syncs")]


def test_without_a_device_sync_the_next_one_waits_for_its_stream(tmp_path):
    trace = Kineto().span("step", 1000, 8100).launch("long", 1000, 1010, 5000)
    trace.span("log", 1010, 5010).call("cudaDeviceSynchronize", 1012, 5003)
    trace.span("prepare", 6020, 1000).launch("tiny", 7020, 7030, 2, stream=8)
    trace.span("read", 7026, 20).call("cudaDeviceSynchronize", 7028, 10).span("write", 7050, 2050)
    path = trace.save(tmp_path)
    drain = next(row for row in tool.query(path, "findings", "--range", "step") if row["code"] == "sync_drain")
    # Only `prepare` can overlap the kernel. `write` comes after the second sync.
    assert drain["gain_ns"] == pytest.approx(1000 * US, rel=0.05)


@pytest.mark.parametrize("on_event", [False, True])
def test_a_wait_on_another_gpu_than_the_first(on_event, tmp_path):
    export = Nsight().range("step", 1000, 10030).launch("big_gemm", 1005, 1020, 10020, device=1)
    export.record(1011, 7, device=1).sync(1015, 10025) if on_event else export.sync(1015, 10025, stream=7)
    path = export.save(tmp_path)
    assert waited(path) == [(1, 9005 * US)]
    assert top(path) == ("dominant_kernel", 4500 * US)


@pytest.mark.parametrize("overrun", [6, 12])
def test_a_clash_between_the_clocks_does_not_erase_a_wait(overrun, tmp_path):
    export = Nsight().range("step", 1000, 10030).launch("tiny", 1005, 1010.9, 1011.9)
    path = export.launch("big_gemm", 1020, 1040, 10014 + overrun).sync(1030, 10014, stream=7).save(tmp_path)
    assert waited(path) == [(1, 8984 * US)]
    assert top(path) == ("dominant_kernel", pytest.approx(4490 * US, rel=0.002))


@pytest.mark.parametrize(("name", "least", "most"), [("a", 35, 50), ("c", 35, 50)])
def test_kernels_that_overlap_on_one_stream_are_a_chain(name, least, most, tmp_path):
    trace = Kineto().span("run", 1000, 40)
    path = trace.launch("a", 1001, 1020, 100).launch("b", 1008, 1090, 100).launch("c", 1015, 1160, 100).save(tmp_path)
    assert least * US <= tool.document("whatif", path, "--scale", f"{name}=0.5")["gain_ns"] <= most * US
    assert sum(row["critical_ns"] for row in tool.query(path, "critical-path") if row["cause"] == "device") == 240 * US


@pytest.mark.parametrize("has_flags", [True, False])
def test_an_event_on_the_default_stream_waits_for_blocking_streams(has_flags, tmp_path):
    export = (
        Nsight().range("step", 1000, 5030).launch("work", 1005, 1020, 5020, stream=16).record(1011, 7).sync(1015, 5025)
    )
    for stream, flag in [(7, 3), (16, 1)] if has_flags else []:
        export.row("TARGET_INFO_CUDA_STREAM", streamId=stream, processId=Nsight.PID, flag=flag)
    path = export.save(tmp_path)
    assert waited(path) == [(1, 4005 * US)]
    assert top(path) == ("dominant_kernel", 2000 * US)


@pytest.mark.parametrize("wait", ["urEventWait", "urQueueFinish", "zeEventHostSynchronize"])
def test_other_vendors_wait_too(wait, tmp_path):
    trace = Kineto()

    def step(at):
        trace.call("urEnqueueKernelLaunch", at + 5, 10, "xpu_runtime").work("gemm_kernel", at + 20, 900)
        trace.span("zeCommandListAppendLaunchKernel", at + 7, 5, "xpu_driver", correlation=trace.correlation)
        trace.operator("aten::item", at + 25, 905).call(wait, at + 26, 900, "xpu_runtime")

    path = trace.steps(3, step).save(tmp_path)
    assert top(path) == ("dominant_kernel", 450 * US)
    assert tool.summary(path)["totals"]["calls"] == 3


@pytest.mark.parametrize(
    ("query", "times"), [("cudaStreamQuery", range(15, 916, 300)), ("hipEventQuery", range(15, 926, 10))]
)
def test_polling_is_waiting(query, times, tmp_path):
    trace = Kineto()

    def step(at):
        trace.launch("gemm", at + 5, at + 20, 900).span("poll", at + 12, 917)
        for time in times:
            trace.call(query, at + time, 3)

    path = trace.steps(3, step).save(tmp_path)
    assert top(path) == ("dominant_kernel", pytest.approx(450 * US, rel=0.02))
    assert not [row for row in tool.query(path, "findings") if row["code"] == "host_stall" and "poll" in row["path"]]


@pytest.mark.parametrize("has_launch", [True, False])
def test_correlation_zero_is_no_id(has_launch, tmp_path):
    trace = Kineto()

    def step(at):
        trace.launch("gemm", at + 5, at + 20, 300)
        if has_launch:
            trace.call("hipExtLaunchKernel", at + 15, 5)
        trace.work("ncclDevKernel_Generic(ncclDevComm*)", at + 320, 600, stream=3, correlation=0)

    summary = tool.summary(trace.steps(4, step).save(tmp_path))
    assert (summary["totals"]["wall_ns"], summary["totals"]["kernels"]) == (1000 * US, 2)
    assert (summary["devices"][0]["busy_ns"], summary["devices"][0]["exposed_comm_ns"]) == (900 * US, 600 * US)
    assert "cannot_replay" not in tool.gap_codes(summary)


@pytest.mark.parametrize(("name", "length"), [("ncclDevKernel_SendRecv", 5900), ("persistent_worker", 3500)])
def test_long_work_on_another_stream_shortens_no_step(name, length, tmp_path):
    trace = Kineto()
    trace.steps(6, lambda at: trace.launch("gemm", at + 5, at + 20, 800)).launch(name, 1012, 1030, length, stream=20)
    path = trace.save(tmp_path)
    assert [row["wall_ns"] for row in tool.query(path, "updates")] == [1000 * US] * 6
    assert tool.summary(path)["devices"][0]["compute_ns"] >= 800 * US


@pytest.mark.parametrize("corrupt", [2, 9])
def test_one_corrupt_duration(corrupt, tmp_path):
    """Later kernels of its stream show that it is, or else the sync does."""
    trace = Kineto().span("step", 1000, 1100)
    for i in range(10):
        trace.launch("fmha_bwd" if i == corrupt else "gemm", 1001 + 6 * i, 1070 + 100 * i, 2e6 if i == corrupt else 100)
    summary = tool.summary(trace.call("hipDeviceSynchronize", 1065, 1005).save(tmp_path))
    assert (summary["totals"]["wall_ns"], summary["devices"][0]["busy_ns"]) == (1100 * US, 1000 * US)
    assert "fmha_bwd" in tool.by("code", summary["gaps"])["impossible_duration"]["message"]
    assert "device_clock_contradictory" not in tool.gap_codes(summary)


@pytest.mark.parametrize("length", [40, 6e12 + 200])
def test_a_start_that_kineto_clamped_to_zero(length, tmp_path):
    trace = (
        Kineto().span("warm", 6e12, 500).launch("good", 6e12 + 5, 6e12 + 20, 100).launch("lost", 6e12 + 15, 0, length)
    )
    summary = tool.summary(trace.save(tmp_path))
    assert (summary["totals"]["wall_ns"], summary["devices"][0]["busy_ns"]) == (500 * US, 100 * US)
    assert tool.by("code", summary["gaps"])["untimed_work"]["count"] == 1


def test_a_trace_cut_down_to_one_step_does_not_look_idle(tmp_path):
    trace = Kineto().span("step", 1000, 100)
    for i in range(4):
        trace.launch("gemm", 1010 + 10 * i, 9000 + 2000 * i, 2000)
    summary = tool.summary(trace.save(tmp_path))
    assert (summary["totals"]["wall_ns"], summary["devices"][0]["idle_ns"]) == (8000 * US, 0)
    assert "earlier_work_missing" in tool.gap_codes(summary)


@pytest.mark.parametrize("other", ["prefetcher", "logger"])
def test_a_thread_that_the_step_does_not_wait_for(other, tmp_path):
    trace = Kineto()

    def body(at):
        trace.launch("big", at + 1, at + 10, 5000).call("cudaStreamSynchronize", at + 8, 5010)
        trace.span("decode", at + 100, 5700, tid=101)
        if other == "prefetcher":
            trace.call("cudaMemcpyAsync", at + 5600, 5, tid=101)
            trace.work("Memcpy HtoD (Pinned -> Device)", at + 5610, 50, "gpu_memcpy", stream=9)
            trace.call("cudaLaunchKernel", at + 5610, 5, tid=101).work("normalize", at + 5662, 50, stream=9)

    output = tool.document("whatif", trace.steps(4, body, 6000).save(tmp_path), "--scale", "big=0.5")
    assert output["gain_ns"] == 2_500_000 and output["predicted_high_ns"] == pytest.approx(5_700_000, rel=0.01)


def test_a_corrupt_duration_ends_by_the_sync_that_waited_for_it(tmp_path):
    trace = Kineto()

    def body(at):
        trace.launch("big", at + 1, at + 10, 4_290_000 if at == 12000 else 5000)
        trace.call("cudaDeviceSynchronize", at + 8, 5010)

    path = trace.steps(6, body, 6000).save(tmp_path)
    assert tool.document("whatif", path, "--update", 4, "--scale", "big=0.5")["gain_ns"] == 2_500_000
