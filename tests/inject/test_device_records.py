"""Each kind of device record, from the stand-in to the analyzer's figures."""

import pytest

from support import tool
from support.script import MS, US, Script

PINNED = 2
PEER_TO_PEER = 10


def every_kind(script):
    script.add("stream", stream=9).add("name_stream", stream=9, name="copy stream")
    script.launch(grid=12)
    script.does("cuLaunchKernel", "kernel", name="from_driver", for_=US)
    script.does("cudaMemcpyAsync_v3020", "copy", bytes=4096, for_=US, copies=3)
    script.does("cudaMemcpyPeerAsync_v4000", "copy", direction=PEER_TO_PEER, source=3, from_=0, to=1, bytes=64, for_=US)
    script.does("cudaMemsetAsync_v3020", "fill", bytes=256, for_=US)
    script.does("cudaEventRecord_v3020", "event", event=4, event_sync=11, stream=7)
    script.does("cudaStreamWaitEvent_v3020", "sync", type=2, event=4, event_sync=11, stream=9)
    script.does("cudaMalloc_v3020", "alloc", address=4096, bytes=1)
    script.does("cudaMemPoolCreate_v11020", "pool", action=1, pool=8192)
    script.does("cudaGetDevice_v3020", "overhead", type=5 << 16, for_=US)


@pytest.mark.parametrize("version", ["12.1", "12.6", "12.9", "13.0"])
def test_every_kind_reaches_the_dump(version, tmp_path):
    """The stand-in emits only what was enabled, so this fails without any one of the enable calls."""
    script = Script()
    folder = script.steps(6, lambda number: number == 5 and every_kind(script)).play(tmp_path, version=version).folder

    def fields(kind, *names):
        return [tuple(record.get(name) for name in names) for record in tool.records(folder, kind)]

    late = version in ("12.9", "13.0")
    assert fields("kernel", "name", "grid") == [("kernel", [12, 1, 1]), ("from_driver", [1, 1, 1])]
    assert fields("copy", "direction", "bytes", "copies", "destination_device") == [
        ("host_to_device", 4096, 3 if late else None, None),
        ("peer_to_peer", 64, None, 1),
    ]
    assert fields("fill", "bytes") == [(256,)]
    assert fields("event_record", "event", "stream", "event_sync") == [(4, 7, 11 if late else None)]
    assert fields("sync", "type", "event", "stream", "event_sync") == [
        ("stream_wait_event", 4, 9, 11 if late else None)
    ]
    assert fields("alloc", "address") == [("0x1000",)]
    assert fields("pool", "action") == [("created",)]
    assert fields("overhead", "type") == [("lazy_function_loading",)]
    assert fields("device", "name") == [("Stand-in GPU",)]
    assert fields("context", "null_stream") == [(7,)]
    assert fields("stream", "stream", "type", "name") == [(9, "non_blocking", None), (9, None, "copy stream")]
    calls = set(fields("call", "name", "api"))
    assert {("cudaLaunchKernel", "runtime"), ("cuLaunchKernel", "driver")} <= calls
    assert (("cudaGetDevice", "runtime") in calls) == (version == "12.1")  # Later ones can filter it out.


def test_every_kind_under_sanitizers(flavour, tmp_path):
    script = Script()
    totals = tool.summary(script.steps(7, lambda _: every_kind(script)).play(tmp_path, flavour).folder)["totals"]
    assert (totals["kernels"], totals["copies"], totals["fills"]) == (2, 2, 1)


def test_peak_lifetimes_and_owners(flavour, tmp_path):
    script = Script()

    def body(number):
        if number != 5:
            return
        with script.range("forward"):  # It opens 1 us into the step, and each call takes 2 us.
            script.does("cudaMalloc_v3020", "alloc", address=0x100, bytes=1000)  # At 2 us; 1000 on the device.
            script.does("cudaHostAlloc_v3020", "alloc", address=0x200, bytes=7000, memory=PINNED)  # At 4 us.
            script.does("cudaFree_v3020", "free", address=0x900, bytes=50_000)  # At 6 us; older than the capture.
            script.does(
                "cudaMallocAsync_v11020", "alloc", address=0x300, bytes=500, pool=1, pool_bytes=4096
            )  # At 8 us; 1500.
        with script.range("backward"):
            script.does(
                "cudaFreeAsync_v11020", "free", address=0x300, bytes=500, pool=1, pool_bytes=4096
            )  # At 12 us; 1000.
            script.does(
                "cudaMallocAsync_v11020", "alloc", address=0x300, bytes=300, pool=1, pool_bytes=4096
            )  # At 14 us; 1300.
            script.does("cudaFree_v3020", "free", address=0x100, bytes=1000)  # At 16 us; 300.
            script.does("cudaMemPoolTrimTo_v11020", "pool", action=3, pool=1, pool_bytes=1024)

    folder = script.steps(6, body).play(tmp_path, flavour).folder
    start = tool.query(folder, "updates")[4]["start_ns"]

    def us(time):
        return None if time is None else (time - start) / US

    rows = tool.query(folder, "memory")
    assert [
        (row["bytes"], row["path"], us(row["start_ns"]), us(row["end_ns"]), row["freed_path"], row["live_at_peak"])
        for row in rows
    ] == [
        (50_000, None, None, 6, "step/forward", False),
        (7000, "step/forward", 4, None, None, True),
        (1000, "step/forward", 2, 16, "step/backward", True),
        (500, "step/forward", 8, 12, "step/backward", True),
        (300, "step/backward", 14, None, None, False),
    ]
    summary = tool.summary(folder)
    assert summary["totals"]["peak_bytes"] == 1500
    assert summary["memory"] == {
        "measure": "driver",
        "peak_bytes": 1500,
        "host_peak_bytes": 7000,
        "driver_peak_bytes": 1500,
        "pool_peak_bytes": 4096,
        "reserved_bytes": None,
        "allocator_peak_bytes": None,
        "live_at_peak": [{"category": "activation", "bytes": 1500}],
        "outliving_bytes": 7300,
        "freed_older_bytes": 50_000,
    }


def test_a_copy_finds_its_call_by_the_runtime_id(flavour, tmp_path):
    script = Script()

    def body(number):
        with script.call("cudaMemcpy_v3020", correlation=10 * number):
            script.add("copy", correlation=10 * number + 1, runtime_correlation=10 * number, for_=US)

    assert tool.query(script.steps(6, body).play(tmp_path, flavour).folder, "spans")[0]["copies"] == 1


@pytest.mark.parametrize("clock", [{"raw_clock": 1}, {"clock_offset": 10**14}])
def test_spans_and_launches_meet_whatever_clock_cupti_uses(clock, flavour, tmp_path):
    (step,) = tool.query(Script(**clock).steps(6).play(tmp_path, flavour).folder, "spans")
    assert (step["total_ns"], step["kernel_ns"]) == (4 * US, 10 * US)


@pytest.mark.parametrize(
    ("settings", "line", "code"),
    [
        ({"refuse_kind": 49}, {"verb": "close_buffers"}, "cupti_error"),
        ({"hang_on_flush": 1}, {"verb": "close_buffers"}, "cupti_error"),
        ({}, {"verb": "fatal_error"}, "cupti_error"),
        ({}, {"verb": "steal_buffers"}, "cupti_conflict"),
        ({}, {"verb": "step_clock", "ns": -50 * MS}, "clock_jump"),
    ],
)
def test_trouble_during_the_capture_becomes_a_gap(settings, line, code, flavour, tmp_path):
    script = Script(**settings)

    def body(number):
        with script.range("inner"):
            script.wait(100 * MS).launch()
            if number == 5:
                script.add(**line)

    summary = tool.summary(script.steps(6, body).play(tmp_path, flavour, device_wait=0.1).folder)
    assert code in tool.gap_codes(summary) and summary["totals"]["spans"] == 2
