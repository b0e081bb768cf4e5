"""What other profilers record, and what any of them says is missing."""

import json

import pytest

from support import tool
from support.traces import Kineto, Nsight, event, process, save, thread

US = 1000
MIB = 1 << 20


def breakdown(summary):
    device = summary["devices"][0]
    return [device[field] // US for field in ("compute_ns", "exposed_comm_ns", "exposed_copy_ns", "idle_ns")]


def flow(number, start, end, category="api_op"):
    return [
        {"ph": phase, "cat": category, "name": category, "id": number, "pid": pid, "tid": tid, "ts": time}
        for phase, (pid, tid, time) in (("s", start), ("f", end))
    ]


@pytest.mark.parametrize(
    "names",
    [
        [
            "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(c10::BFloat16*)",
            "void dpsk::ep::internode::combine<false, 8>(int4*)",
            "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1, __half, 4>(Params)",
        ],
        [
            "one_shot_all_reduce_kernel",
            "void pplx::alltoall::dispatchKernel<8>(int*)",
            "_ZN5aiter26cross_device_reduce_2stageIDF16bEEvPT_",
        ],
    ],
)
def test_communication_outside_nccl(names, tmp_path):
    trace = Kineto().span("step", 1000, 50).launch("gemm", 1001, 1010, 100)
    for i, name in enumerate(names):
        trace.launch(name, 1007 + 6 * i, 1110 + 200 * i, 200)
    assert breakdown(tool.summary(trace.save(tmp_path))) == [100, 600, 0, 10]


@pytest.mark.parametrize(("category", "wait"), [("mtia_ccp_events", "event_wait"), ("kernel", "Stream Wait Event")])
def test_a_streams_wait_is_no_kernel(category, wait, tmp_path):
    trace = (
        Kineto()
        .span("step", 1000, 1000)
        .call("runFunction", 1005, 5, "mtia_runtime")
        .work("pe_exe", 1020, 200, category)
    )
    summary = tool.summary(
        trace.call("waitEvent", 1012, 5, "mtia_runtime").work(wait, 1020, 900, category, stream=2).save(tmp_path)
    )
    assert (summary["totals"]["kernels"], breakdown(summary)) == (1, [200, 0, 0, 800])


@pytest.mark.parametrize("linked_by", ["connection", "flow"])
def test_ascend(linked_by, tmp_path):
    events = []
    for i, at in enumerate(range(1000, 4000, 1000)):
        link = {"connection_id": i} if linked_by == "connection" else {}
        events += [
            event(f"ProfilerStep#{i}", at, 1000, "cpu_op"),
            event("aten::mm", at + 10, 30, "cpu_op"),
            event("MatMulV2", at + 50, 700, pid=800, tid=3, **link, **{"Task Type": "AI_CORE"}),
            event("EVENT_WAIT", at + 50, 900, pid=800, tid=4, **{"Task Type": "EVENT_WAIT"}),
            event("Computing", at + 50, 700, pid=900, tid=2),
            event("Free", at + 750, 300, pid=900, tid=3),
        ]
        events += (
            [event("Node@launch", at + 20, 5, pid=700, **link)]
            if link
            else flow(i, (100, 100, at + 10), (800, 3, at + 50), "async_npu")
        )
    path = save(
        tmp_path / "trace_view.json", [*events, process(800, "Ascend Hardware"), process(900, "Overlap Analysis")]
    )
    assert breakdown(tool.summary(path)) == [700, 0, 0, 300]
    assert {row["path"]: row["kernels"] for row in tool.query(path, "spans")} == {
        "ProfilerStep": 1,
        "ProfilerStep/aten::mm": 1,
    }


@pytest.mark.parametrize("tracks", [["stream:all", "stream:7"], ["stream:all"]])
def test_tensorflow_1(tracks, tmp_path):
    events = [process(9, "/job:localhost/replica:0/task:0/device:GPU:0 Compute")]
    events += [event("Conv2D", 1000, 20, "Op", 9, 0), event("Relu", 1030, 20, "Op", 9, 0)]
    for pid, track in enumerate(tracks, 1):
        events += [
            process(pid, f"/device:GPU:0/{track} Compute"),
            event("Conv2D", 1040, 400, "Op", pid, 0),
            event("Relu", 1440, 400, "Op", pid, 0),
        ]
    summary = tool.summary(save(tmp_path / "timeline.json", events))
    assert (summary["totals"]["wall_ns"], summary["totals"]["kernels"], breakdown(summary)) == (
        840 * US,
        2,
        [800, 0, 0, 40],
    )


def test_tpu(tmp_path):
    events = [
        process(3, "/device:TPU:0"),
        process(701, "/host:CPU"),
        thread(3, 1, "Steps"),
        thread(3, 2, "XLA Modules"),
        thread(3, 3, "XLA Ops"),
    ]
    for i, at in enumerate(range(1000, 5000, 1000)):
        events += [
            event(str(i), at, 900, pid=3, tid=1),
            event("jit_train", at, 900, pid=3, tid=2),
            event("PjitFunction(train)", at - 50, 30, pid=701),
        ]
        events += [
            event(name, at + start, length, pid=3, tid=3)
            for name, start, length in (
                ("while.1", 0, 650),
                ("fusion.1", 0, 300),
                ("fusion.2", 350, 300),
                ("all-reduce.4", 700, 200),
            )
        ]
    summary = tool.summary(save(tmp_path / "t.json", events))
    assert (summary["updates"]["count"], summary["totals"]["kernels"], breakdown(summary)) == (4, 3, [600, 200, 0, 200])


def test_rpd(tmp_path):
    events = [
        {},
        process("2", "GPU2"),
        event("forward", "1000", "1000", pid="77", tid="77", desc="forward"),
        event("hipLaunchKernel", "1010", "6", pid="77", tid="77", desc=""),
        event("hipMemcpyAsync", "1020", "1", pid="77", tid="77", desc=""),
        event("hipDeviceSynchronize", "1030", "900", pid="77", tid="77", desc=""),
        event("gemm", "1025", "700", pid="2", tid="0", desc="KernelExecution"),
        event("CopyDeviceToHost", "1725", "200", pid="2", tid="0", desc="CopyDeviceToHost"),
        event("forward", "1025", "900", pid="2", tid="0", desc="UserMarker frame: 2 ops"),
        *flow("1", ("77", "77", "1014"), ("2", "0", "1025")),
        *flow("2", ("77", "77", "1019"), ("2", "0", "1725")),
    ]
    summary = tool.summary(save(tmp_path / "t.json", events))
    assert (summary["totals"]["calls"], breakdown(summary)) == (3, [700, 0, 200, 100])
    assert (summary["findings"][0]["path"], summary["findings"][0]["gain_ns"]) == ("forward", 350 * US)


@pytest.mark.parametrize("copy", ["MemcpyHostToDevice", "MemcpyDeviceToHost"])
def test_onnx_runtime(copy, tmp_path):
    events = [event("session_initialization", 100, 50000, "Session")]
    for at in range(51000, 55000, 1000):
        events += [event("model_run", at, 950, "Session"), event("conv_kernel_time", at + 20, 40, "Node")]
        events += [
            event(copy, at + 30, 300, "Kernel", -1, -1, stream=7),
            event("conv_fwd", at + 330, 500, "Kernel", -1, -1, stream=7),
        ]
    summary = tool.summary(save(tmp_path / "t.json", events))
    assert (summary["totals"]["kernels"], summary["totals"]["copies"], breakdown(summary)) == (1, 1, [500, 0, 300, 200])


@pytest.mark.parametrize(
    "track",
    [
        [event("mystery", 1100, 500, "new_category", 0, 9)],
        [process(5, "/device:CUSTOM:0"), event("mystery", 1100, 500, pid=5)],
    ],
)
def test_an_unknown_device_track_is_a_gap(track, tmp_path):
    trace = Kineto().span("step", 1000, 1000).launch("gemm", 1005, 1020, 50)
    summary = tool.summary(save(tmp_path / "t.json", trace.events + track))
    assert summary["totals"]["spans"] == 1 and tool.by("code", summary["gaps"])["unknown_tracks"]["count"] == 1


@pytest.mark.parametrize(
    ("changes", "peak", "leaks"),
    [([8, 2, -8, -2], 10, False), ([4, 4, -4, 1, -4, -1], 8, False), ([8, 2, -8], 12, True)],
)
def test_memory_events_without_addresses(changes, peak, leaks, tmp_path):
    trace = Kineto()

    def step(at):
        trace.launch("k", at + 5, at + 12, 60)
        for i, change in enumerate(changes):
            trace.instant("[memory]", at + 20 + 10 * i, **{"Device Type": 1, "Device Id": 0, "Bytes": change * MIB})

    path = trace.steps(4, step).save(tmp_path)
    assert tool.summary(path, "--update", 2)["totals"]["peak_bytes"] == peak * MIB
    assert ("retained_memory" in tool.by("code", tool.query(path, "findings"))) == leaks


@pytest.mark.parametrize("depth", [1, 2])
def test_a_frame_that_was_never_closed_ends_with_its_caller(depth, tmp_path):
    trace = Kineto()

    def step(at):
        trace.span("forward", at + 10, 100, "python_function").span("load", at + 200, 700, "python_function")
        for level in range(depth):
            trace.span(f"unclosed {level}", at + 20 + level, 5000 - at - 20 - level, "python_function")

    frames = tool.by("name", tool.query(trace.steps(4, step).save(tmp_path), "frames"))
    assert (frames["unclosed 0"]["total_ns"], frames["load"]["self_ns"], frames["forward"]["self_ns"]) == (
        90 * US,
        700 * US,
        10 * US,
    )


def test_calls_without_any_device_work(tmp_path):
    export = (
        Nsight().call("cuModuleGetLoadingMode", 1000, 1020).call("cuCtxSynchronize", 900_000, 900_010).save(tmp_path)
    )
    chrome = Kineto().call("cudaLaunchKernel", 10, 5).save(tmp_path)
    assert all("no_device_data" in tool.gap_codes(tool.summary(path)) for path in (export, chrome))


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("Not all CUDA events might have been collected.", "partial"),
        ("Not all OS runtime libraries events might have been collected.", "complete"),
    ],
)
def test_nsight_warns_of_lost_records(text, state, tmp_path):
    export = Nsight().range("step", 1000, 2000).launch("k", 1001, 1020, 1820)
    path = export.row("DIAGNOSTIC_EVENT", severity=2, text=text, globalPid=Nsight.PROCESS).save(tmp_path)
    assert tool.by("evidence", tool.query(path, "coverage"))["device_work"]["state"] == state


def test_kineto_warns_of_lost_records(tmp_path):
    log = [
        "WARNING:2025-01-01 CuptiActivityApi.cpp:130] Exceeded max GPU buffer count (33 >= 33) - terminating tracing"
    ]
    assert "records_lost" in tool.gap_codes(tool.summary(Kineto().launch("k", 1, 20, 80).save(tmp_path, WARNING=log)))


@pytest.mark.parametrize(("reserved", "advice"), [(79, "smaller batch"), (90, "expandable_segments")])
def test_a_failed_allocation(reserved, advice, tmp_path):
    sizes = {
        "Device Type": 1,
        "Device Id": 0,
        "Bytes": 8 << 30,
        "Total Allocated": 78 << 30,
        "Total Reserved": reserved << 30,
    }
    trace = Kineto().span("step", 1000, 500).operator("aten::empty", 1100, 50).instant("[OutOfMemory]", 1120, **sizes)
    top = tool.summary(trace.save(tmp_path))["findings"][0]
    assert top["code"] == "out_of_memory" and advice in top["advice"]
    assert "8.00 GiB" in top["message"] and "78.0 GiB" in top["message"]


@pytest.mark.parametrize("suffix", ["_V2", "_V3"])
def test_tables_with_a_version_in_their_names(suffix, tmp_path):
    summary = tool.summary(Nsight().range("step", 1000, 2000).launch("k", 1001, 1020, 1820).save(tmp_path, suffix))
    assert breakdown(summary) == [800, 0, 0, 200]


@pytest.mark.parametrize("streams", [(0, 2), (2**32 + 5, 5)])
def test_the_export_keeps_tracks_apart_in_perfetto(streams, tmp_path):
    trace = (
        Kineto()
        .span("step", 1000, 600)
        .launch("a", 1005, 1020, 300, stream=streams[0])
        .launch("b", 1012, 1200, 300, stream=streams[1])
    )
    events = json.loads(tool.tracegraph("export", trace.save(tmp_path), "--to", "chrome").stdout)["traceEvents"]
    assert (
        len({(each["pid"], each["tid"] % 2**32 or each["pid"]) for each in events if each.get("cat") == "kernel"}) == 2
    )
