"""What a folder or a file holds: ranks, runs, copies, strays, or a format that is not read."""

import gzip
import json
import shutil
import sqlite3

import pytest

from support import recordings, tool
from support.traces import Kineto, event, process, save

US = 1000


def three_steps(start=0, **process_ids):
    trace = Kineto(**process_ids)
    for at in range(start + 1000, start + 4000, 1000):
        trace.span("ProfilerStep#1", at, 1000).launch("gemm", at + 5, at + 20, 600)
    return trace


def ranks_and_kernels(path):
    summary = tool.summary(path)
    return summary["provenance"]["processes"], summary["totals"]["kernels"], tool.gap_codes(summary)


@pytest.mark.parametrize("ranks", [1, 2])
def test_profiling_cycles_are_runs(ranks, tmp_path):
    for rank in range(ranks):
        for cycle in (0, 5_000_000):
            top = {"distributedInfo": {"rank": rank, "world_size": ranks}} if ranks > 1 else {}
            three_steps(cycle, pid=100 + rank).save(tmp_path / f"node_{rank}.{cycle}.pt.trace.json", **top)
    processes, kernels, gaps = ranks_and_kernels(tmp_path)
    assert (processes, kernels) == (ranks, ranks) and "several_runs" in gaps


@pytest.mark.parametrize("beside", ["gzip", "digest", "export", "empty list", "results", "empty trace"])
@pytest.mark.parametrize("source", ["chrome", "dump"])
def test_what_lies_beside_a_trace_is_skipped(source, beside, tmp_path):
    trace = three_steps().save(tmp_path) if source == "chrome" else tmp_path / "rank0.tracegraph.jsonl"
    if source == "dump":
        shutil.copy(sorted((tool.FIXTURES / "ranks").glob("*.jsonl"))[0], trace)
    alone = ranks_and_kernels(tmp_path)
    if beside == "gzip":
        (tmp_path / "copy.gz").write_bytes(gzip.compress(trace.read_bytes()))
    elif beside == "digest":
        tool.tracegraph("digest", trace, "-o", tmp_path / "a.digest.jsonl")
    elif beside == "export":
        tool.tracegraph("export", trace, "--to", "chrome", "-o", tmp_path / "a.json")
    else:
        stray = {"empty list": [], "results": {"loss": [1, 2]}, "empty trace": {"traceEvents": []}}[beside]
        (tmp_path / "a.json").write_text(json.dumps(stray))
    assert ranks_and_kernels(tmp_path) == (*alone[:2], alone[2] | {"skipped_files"})


def test_an_export_beside_its_compressed_copy(tmp_path):
    packed = shutil.copy(recordings.export("mnist-before"), tmp_path)
    (tmp_path / "unpacked.sqlite").write_bytes(recordings.content(recordings.export("mnist-before")))
    assert ranks_and_kernels(tmp_path)[:2] == ranks_and_kernels(packed)[:2] == (1, 155)


def test_unrelated_recordings_are_refused(tmp_path):
    assert tool.error("summary", recordings.path("kineto/qwen_pair"))["code"] == "mixed_jobs"
    for name, pid, start in (("before", 100, 0), ("after", 200, 20_000_000)):
        three_steps(start, pid=pid).save(tmp_path / f"{name}.json", baseTimeNanoseconds=1_750_000_000 * 10**9)
    assert "apart" in tool.error("summary", tmp_path)["message"]


def test_strays_and_bundles_in_a_set_are_no_runs(tmp_path):
    for run in range(3):
        three_steps().save(tmp_path / f"run-{run}" / "trace.json")
    tool.tracegraph("report", tmp_path, "--bundle", tmp_path / "evidence")
    (tmp_path / "notes.csv").touch()
    (tmp_path / "scores.csv").write_text("run,loss\n1,0.5\n")
    (tmp_path / "results.json").write_text("[]")
    assert tool.document("compare", tmp_path, tmp_path)["baseline"]["runs"] == 3
    assert "skipped_files" in tool.gap_codes(tool.summary(tmp_path))


@pytest.mark.parametrize("below", ["plugins/profile/2026_01_01", "host_ascend_pt/ASCEND_PROFILER_OUTPUT"])
def test_a_log_folder_is_searched(below, tmp_path):
    three_steps().save(tmp_path / below / "host.trace.json")
    (tmp_path / below / "host.xplane.pb").write_bytes(b"\n\x90\x01\x12\x09/host:CPU\x1a\x02")
    (tmp_path / below).with_name("profiler_info.json").write_text('{"config": {}}')
    assert ranks_and_kernels(tmp_path)[:2] == (1, 1)


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "way"), [("XPlane", "trace.json.gz"), ("rocpd", "rocpd convert"), ("memory snapshot", "_memory_viz")]
)
def test_a_format_that_is_not_read_is_named(name, way, in_folder, tmp_path):
    path = tmp_path / "plugins" / "recording"
    path.parent.mkdir()
    if name == "rocpd":
        sqlite3.connect(path).execute("CREATE TABLE rocpd_kernel_dispatch_0a1b (id)")
    else:
        path.write_bytes(b"\n\x90\x01\x12\x09/host:CPU\x1a\x02" if name == "XPlane" else b"\x80\x04\x95segments")
    error = tool.error("summary", tmp_path if in_folder else path)
    assert error["code"] == "unknown_format" and name in error["message"] and way in error["message"]


@pytest.mark.parametrize("pids", ["prefixed", "plain", "one device number", "sorted by time"])
def test_a_merged_file_is_its_ranks(pids, tmp_path):
    events = []
    for rank, (kernel, length) in enumerate((("attention", 100), ("experts", 300))):
        device = 0 if pids == "one device number" else rank
        ids = (
            (f"[TP0{rank}] {100 + rank}", device, f"[TP0{rank}] {rank}") if pids == "prefixed" else (100 + rank, device)
        )
        trace = Kineto(*ids).span("decode", 1000, 400).operator(f"layer_of_rank{rank}", 1005 + rank, 20)
        events += trace.launch(kernel, 1010 + rank, 1020, length).events
    path = save(
        tmp_path / "merged.json", sorted(events, key=lambda each: each["ts"]) if pids == "sorted by time" else events
    )
    spans = tool.by("path", tool.query(path, "spans"))
    assert [spans[f"decode/layer_of_rank{rank}"]["kernel_ns"] for rank in (0, 1)] == [100 * US, 300 * US]
    assert ranks_and_kernels(path)[:2] == (2, 2)


@pytest.mark.parametrize(
    ("names", "shown"), [([process(1, "trainer"), process(2, "logger")], "logger"), ([], "process 2")]
)
def test_another_processs_spans_are_not_the_trainers(names, shown, tmp_path):
    path = save(tmp_path / "t.json", [*names, event("fit", 0, 100, pid=1, tid=1), event("write", 10, 50, pid=2, tid=1)])
    assert {row["path"] for row in tool.query(path, "spans")} == {"fit", f"[{shown}]/write"}


def test_two_recordings_in_one_report(tmp_path):
    table = "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Style,Range\n"
    rows = [f"100.0,{time},1,{time}.0,{time}.0,{time},{time},0.0,PushPop,:forward\n" for time in (10**6, 4 * 10**6)]
    (tmp_path / "both.txt").write_text("".join(f"=== run ===\n{table}{row}\n" for row in rows))
    assert "2 recordings" in tool.error("summary", tmp_path / "both.txt")["message"]


def test_compare_reads_every_cycle(tmp_path):
    for cycle in (0, 5_000_000, 10_000_000):
        three_steps(cycle).save(tmp_path / f"node.{cycle}.pt.trace.json")
    assert tool.document("compare", tmp_path, tmp_path)["baseline"]["runs"] == 3


def test_exports_with_nothing_to_tie_them_are_not_ranks(tmp_path):
    for name in ("mnist-before", "mnist-after"):
        (tmp_path / f"{name}.sqlite.zst").symlink_to(recordings.export(name))
    assert tool.error("summary", tmp_path)["code"] == "mixed_jobs"


def test_digests_that_were_stored_together_still_open(tmp_path):
    for name in ("h100", "mi300x"):
        tool.tracegraph("digest", recordings.path(f"kineto/qwen_pair/{name}.json.gz"), "-o", tmp_path / f"{name}.jsonl")
    assert tool.summary(tmp_path)["provenance"]["processes"] == 2


def test_a_large_stray_does_not_hide_the_log_folder(tmp_path):
    (tmp_path / "trainer_state.json").write_text(json.dumps({"log": [{"loss": i} for i in range(400_000)]}))
    three_steps().save(tmp_path / "tb" / "trace.json")
    assert tool.summary(tmp_path)["totals"]["kernels"] == 1
