"""What real CUPTI, drivers and frameworks do, by their headers, sources and recordings."""

import os
import shutil
import sys

import pytest

from support import tool
from support.script import LAUNCH, MS, PLAIN, US, Script

KERNELS, EVENTS, SYNCS = 10, 36, 38  # CUPTI's numbers for the kinds.


def gaps(played):
    return tool.by("code", tool.summary(played.folder)["gaps"])


def enabled(played):
    return {argument for name, argument, _ in played.cupti_calls if name == "enable"}


def on_update_5(body, **settings):
    script = Script(**settings)
    return script.steps(8, lambda number: body(script) if number == 5 else script.launch())


def test_a_clock_that_settles_after_cuda_has_started_is_followed(flavour, tmp_path):
    played = Script(raw_clock=1).add("set", name="raw_clock", value=0).steps(8).play(tmp_path, flavour)
    assert tool.query(played.folder, "spans")[0]["kernel_ns"] == 10 * US and "cupti_clock" in gaps(played)


def test_a_clock_that_cannot_be_read_at_first_is_read_again(tmp_path):
    script = Script(refuse_timestamp=1, raw_clock=1).add("set", name="refuse_timestamp", value=0)
    played = script.steps(8).play(tmp_path)
    assert tool.query(played.folder, "spans")[0]["kernel_ns"] == 10 * US and set(gaps(played)) == {"no_allocations"}


def test_calls_on_another_clock_are_counted(flavour, tmp_path):
    def body(script):
        script.add("set", name="clock_offset", value=10**14).launch()
        script.launch()

    found = gaps(on_update_5(body).play(tmp_path, flavour, device_wait=0.2))
    assert "cupti_clock" in found and found["implausible_calls"]["count"] >= 2


@pytest.mark.parametrize(
    ("calls", "code", "reason"),
    [
        ([(LAUNCH, 701)], "no_kernels", "they all returned an error"),
        ([("cudaStreamBeginCapture_v10000", 0), (LAUNCH, 0)], "no_kernels", "captured into a CUDA graph"),
        ([(LAUNCH, 0)], "device_wait_timeout", "had not finished"),
    ],
)
def test_launches_with_no_kernel_at_all_are_explained(calls, code, reason, tmp_path):
    def body(script):
        for name, result in calls:
            script.add("enter", name=name).wait(US).add("leave", result=result)

    script = Script()
    script.steps(8, lambda number: number == 5 and body(script))
    assert reason in gaps(script.play(tmp_path, device_wait=0.2))[code]["message"]


def test_an_empty_graph_neither_stalls_the_dump_nor_prevents_the_replay(flavour, tmp_path):
    def body(script):
        script.launch()
        script.add("enter", name="cudaGraphLaunch_v10000").add("leave")

    played = on_update_5(body).play(tmp_path, flavour, device_wait=1000)  # Waiting it out would time the test out.
    assert set(gaps(played)) == {"empty_graphs", "no_allocations"}
    assert tool.query(played.folder, "critical-path")


def test_a_slow_graph_launch_may_be_the_tracings_doing(tmp_path):
    def body(script, launch_ns):
        with script.call("cudaGraphLaunch_v10000"):
            script.wait(launch_ns).add("kernel", name="node", graph=2, node=1, after=US, for_=MS)

    for launch_ns, said in ((5 * US, False), (MS, True)):
        played = on_update_5(lambda script, ns=launch_ns: body(script, ns)).play(tmp_path / str(launch_ns))
        assert ("graph_launch_cost" in gaps(played)) == said


def test_a_graphs_event_nodes_are_not_taken_for_the_programs_record(tmp_path):
    def body(script):
        script.launch("long", for_=MS)
        script.does("cudaEventRecord_v3020", "event", event=1, stream=7)
        with script.call("cudaGraphLaunch_v10000"):
            script.add("kernel", name="node", graph=2, stream=21, after=US, for_=US).add("event", event=1, stream=21)
        script.add("enter", name="cudaEventSynchronize_v3020").wait(MS).add("sync", type=1, event=1).add("leave")

    played = on_update_5(body).play(tmp_path)
    assert tool.document("whatif", played.folder, "--scale", "long=0.5")["gain_ns"] == MS // 2


@pytest.mark.parametrize("version", ["12.6", "13.0"])
@pytest.mark.parametrize("returned_early", [False, True])
def test_a_wait_for_an_event_of_the_update_before(version, returned_early, tmp_path):
    script = Script()

    def body(number):
        script.launch("first", for_=US, stream=9)
        if number > 1:  # The kernel of the step before ends 1.895 ms into this call.
            script.add("enter", name="cudaEventSynchronize_v3020").wait(2 * MS)
            script.add("sync", type=1, event=1, event_sync=number - 1).add("leave")
        if returned_early:
            script.add("close_buffers")
        script.does("cudaEventRecord_v3020", "event", event=1, stream=9, event_sync=100 + number)
        script.launch("awaited", for_=2 * MS + 2 * US)
        if returned_early:
            script.add("close_buffers")
        script.does("cudaEventRecord_v3020", "event", event=1, stream=7, event_sync=number)
        script.add("close_buffers").add("return_buffers")

    played = script.steps(8, body).play(tmp_path, version=version)
    assert "inferred_waits" not in gaps(played) and len(tool.records(played.folder, "event_record")) == 3
    assert tool.query(played.folder, "syncs")[0]["waited_ns"] == 1895 * US


def test_an_allocation_is_reported_for_each_context_and_counted_once(tmp_path):
    def body(script):
        for call, verb in (("cudaMalloc_v3020", "alloc"), ("cudaFree_v3020", "free")):
            with script.call(call):
                for context in (1, 2):
                    script.add(verb, address=4096, bytes=1 << 20, context=context)

    memory = tool.summary(on_update_5(body).play(tmp_path).folder)["memory"]
    assert (memory["peak_bytes"], memory["outliving_bytes"]) == (1 << 20, 0)


def test_hidden_and_unused_gpus_are_left_out(tmp_path):
    script = Script().add("device", device=0, name="Hidden GPU", hidden=1).add("device", device=1, name="Unused GPU")
    assert tool.summary(script.steps(6).play(tmp_path).folder)["provenance"]["gpus"] == ["Stand-in GPU"]


def test_calls_made_around_every_launch_are_filtered_out(tmp_path):
    def body(script):
        for name in ("cuKernelGetName", "cudaStreamIsCapturing_v10000"):
            script.add("enter", name=name).add("leave")
        script.launch()

    assert [call["name"] for call in tool.records(on_update_5(body).play(tmp_path).folder, "call")] == [
        "cudaLaunchKernel"
    ]


def test_profiler_api_traces_nothing_before_it_is_asked(tmp_path):
    script = Script().steps(3).add("count_buffers")
    script.add("enter", name="cudaProfilerStart_v4000").add("leave").steps(1)
    played = script.add("enter", name="cudaProfilerStop_v4000").add("leave").play(tmp_path, profiler_api=1)
    calls = [call[:2] for call in played.cupti_calls]
    assert calls.index(("buffers_out", 1)) < calls.index(("enable", KERNELS))
    assert tool.summary(played.folder)["totals"]["kernels"] == 1 and "not_warmed_up" in gaps(played)


@pytest.mark.parametrize(
    ("version", "number", "ranks", "left_off", "said"),
    [
        ("12.9", 28, 2, {EVENTS}, "left off"),
        ("12.9", 26, 2, {EVENTS, SYNCS}, "left off"),
        ("12.9", 28, 1, set(), "overlap less"),
        ("12.6", 24, 2, set(), None),
        ("13.0", 130001, 2, set(), None),
    ],
)
def test_events_that_cupti_would_time_on_the_device(version, number, ranks, left_off, said, tmp_path):
    script = on_update_5(
        lambda script: script.does("cudaEventRecord_v3020", "event", event=1, stream=7), version=number
    )
    played = script.play(tmp_path, version=version, env={"RANK": 0, "WORLD_SIZE": ranks})
    assert {EVENTS, SYNCS} - enabled(played) == left_off
    assert said in gaps(played)["event_tracing"]["message"] if said else "event_tracing" not in gaps(played)


@pytest.mark.parametrize(("later_us", "warns"), [(0, False), (50, True)])
def test_updates_that_stay_slower_after_the_capture(later_us, warns, tmp_path):
    script = Script().steps(6).add("await_idle")
    played = script.steps(12, lambda _: script.wait(later_us * US).launch()).play(tmp_path)
    finding = tool.by("code", tool.query(played.folder, "findings")).get("lasting_slowdown")
    assert (finding and finding["evidence"]) == ({"before_ns": 104 * US, "after_ns": 154 * US} if warns else None)


def test_a_cupti_that_tells_its_version_only_to_a_subscriber(tmp_path):
    summary = tool.summary(Script(version_needs_subscriber=1).steps(6).play(tmp_path).folder)
    assert (summary["provenance"]["cupti_version"], summary["totals"]["kernels"]) == (130001, 1)


STARTS_CUDA = f"""
import ctypes, nvtx
ctypes.CDLL({str(tool.LIBRARY)!r}).InitializeInjection()
for _ in range(6):
    with nvtx.annotate("step"): pass
"""


def install(standin, folder):
    folder.mkdir(parents=True)
    return str(shutil.copy(standin, folder))


def test_a_cupti_that_is_refused_gives_way_to_the_next(tmp_path):
    (tmp_path / "first" / "lib64").mkdir(parents=True)
    shutil.copy(PLAIN.program("libc_module.so"), tmp_path / "first" / "lib64" / "libcupti.so.13")
    usable = install(PLAIN.standin(), tmp_path / "second" / "lib64")
    toolkits = {
        "CUDA_HOME": tmp_path / "first",
        "CUDA_PATH": tmp_path / "second",
        "LD_LIBRARY_PATH": tmp_path / "first/lib64",
    }
    PLAIN.run([sys.executable, "-c", STARTS_CUDA], tmp_path / "out", env=toolkits)
    assert tool.records(tmp_path / "out", "header")[0]["cupti_path"] == usable


def test_in_python_the_wheels_cupti_comes_before_the_toolkits(tmp_path):
    """A later `import torch` would get whichever holds the soname."""
    tool.execute([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"])
    (packages,) = (tmp_path / "env").glob("lib/python3*/site-packages")
    wheel = install(PLAIN.standin(), packages / "nvidia" / "cu13" / "lib")
    install(PLAIN.standin(), tmp_path / "toolkit" / "lib64")
    env = {"CUDA_HOME": tmp_path / "toolkit", "PYTHONPATH": next(path for path in sys.path if "site-packages" in path)}
    PLAIN.run([tmp_path / "env" / "bin" / "python", "-c", STARTS_CUDA], tmp_path / "out", env=env)
    assert os.path.samefile(tool.records(tmp_path / "out", "header")[0]["cupti_path"], wheel)
