"""Real recordings, played through the shipped library and judged by Nsight Systems' own reports of them."""

import pytest

from support import recordings, tool
from support.replay import Recording


def replay(name, work, version="13.0", flavour=None, **options):
    """Plays each process as a rank of its own. Returns the recording, and each process's folder by pid."""
    recording = Recording(recordings.database(name, work))
    folders = {}
    for pid in recording.pids():
        recording.threads = {}
        flavoured = {"flavour": flavour} if flavour else {}
        # Whole-graph records are off, so a graph launch in a recording has nothing to wait for.
        played = recording.script(pid).play(work / str(pid), version=version, device_wait=1000, **flavoured, **options)
        folders[pid] = played.folder
    return recording, folders


def check_kernels(name, recording, folders):
    nsight_name = {
        recording.kernel_name(row): recording.strings[row["demangledName"]] for row in recording.rows("KERNEL")
    }
    ours = [row for folder in folders.values() for row in tool.query(folder, "kernels")]
    theirs = recordings.report(name, "cuda_gpu_kern_sum")
    assert tool.tally(ours, lambda row: nsight_name[row["mangled_name"]], "count", "total_ns") == tool.tally(
        theirs, lambda row: row["Name"], "Instances", "Total Time (ns)"
    )


@pytest.mark.parametrize("name", recordings.NSIGHT)
def test_kernels_copies_and_same_thread_shares_equal_nsights(name, tmp_path):
    recording, folders = replay(name, tmp_path, whole=1)
    check_kernels(name, recording, folders)

    copies = [row for folder in folders.values() for row in tool.query(folder, "copies")]
    assert tool.tally(copies, lambda row: "all", "count", "total_ns") == tool.tally(
        recordings.report(name, "cuda_gpu_mem_time_sum"), lambda row: "all", "Count", "Total Time (ns)"
    )

    spans = []
    for pid, folder in folders.items():
        recorded_tid = {row["tid"]: row["name"] for row in tool.records(folder, "thread")}
        for row in tool.query(folder, "slowest"):
            spans.append(row | {"key": (f"{row['domain'] or ''}:{row['text']}", str(pid), recorded_tid[row["tid"]])})
    theirs = [row for row in recordings.report(name, "nvtx_kern_sum") if row["NVTX Range"]]
    ours = tool.tally(spans, lambda row: row["key"], "thread_kernels", "thread_kernel_ns")
    theirs = tool.tally(theirs, lambda row: (row["NVTX Range"], row["PID"], row["TID"]), "Kern Inst", "Total Time (ns)")
    # Under a range nested in itself, Nsight counts a kernel's time twice, as this sum does, but the kernel once.
    self_nested = {row["key"] for row in spans if row["path"].endswith(f"{row['name']}/{row['name']}")}
    assert {key: total for key, (_, total) in ours.items()} == {key: total for key, (_, total) in theirs.items()}
    assert {key for key in ours if ours[key] != theirs[key]} <= self_nested


@pytest.mark.parametrize("version", ["12.1", "12.6", "12.9", "13.0"])
def test_the_backward_pass_owns_the_autograd_threads_kernels_under_each_cupti(version, tmp_path):
    recording, folders = replay("mlp-manual-nvtx", tmp_path, version, whole=1)
    check_kernels("mlp-manual-nvtx", recording, folders)
    (folder,) = folders.values()
    backward = tool.by("name", tool.query(folder, "spans"))["backward_pass"]
    assert (backward["kernels"], backward["kernel_ns"]) == (1797, 89_925_695)
    assert (
        backward["kernels"] - backward["inferred_kernels"],
        backward["kernel_ns"] - backward["inferred_kernel_ns"],
    ) == (5, 4800)
    numbers = {"12.1": 18, "12.6": 24, "12.9": 28, "13.0": 130001}
    assert tool.summary(folder)["provenance"]["cupti_version"] == numbers[version]


def test_one_update_owns_exactly_the_work_launched_in_it(flavour, tmp_path):
    recording, folders = replay("mlp-manual-nvtx", tmp_path, flavour=flavour, between="forward_pass", update=3)
    starts = [
        row[0]
        for row in recording.database.execute(
            "SELECT start FROM NVTX_EVENTS WHERE text = 'forward_pass' ORDER BY start"
        )
    ]
    launched = """SELECT count(*), sum(work.end - work.start) FROM CUPTI_ACTIVITY_KIND_{} work
                  JOIN CUPTI_ACTIVITY_KIND_RUNTIME call USING (correlationId)
                  WHERE call.start >= ? AND call.start < ?"""
    (folder,) = folders.values()
    summary = tool.summary(folder)
    totals = summary["totals"]
    assert (totals["kernels"], totals["kernel_ns"]) == tuple(
        recording.database.execute(launched.format("KERNEL"), starts[2:4]).fetchone()
    )
    assert (totals["fills"], totals["fill_ns"]) == tuple(
        recording.database.execute(launched.format("MEMSET"), starts[2:4]).fetchone()
    )
    assert (summary["updates"]["selected"], summary["updates"]["count"], totals["host_ns"]) == (
        3,
        5,
        starts[3] - starts[2],
    )
    assert tool.gap_codes(summary) == {"no_allocations"}
