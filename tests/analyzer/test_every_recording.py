"""What must hold of every step of every real recording, and what is known of those from the field."""

import bisect
import gzip
import json
import sqlite3
import statistics
import subprocess
from collections import Counter

import pytest

from support import recordings, tool

FILES = [*recordings.FOLDER.glob("**/*.json.gz"), *recordings.FOLDER.glob("**/*.sqlite.zst")]
ALL = sorted(str(file.relative_to(recordings.FOLDER)) for file in FILES if file.name != "add_et.json.gz") or ["field"]
# The findings that account for each cause on the critical path.
HOST = {"host_stall", "between_updates", "launch_bound", "dominant_span", "small_operators", "start_up"}
CALLS = {"slow_calls", "module_loading", "allocation_calls", "pageable_copies", "sync_drain", "unexplained_time"}
LATENCY = {
    "latency",
    "unexplained_time",
    "launch_bound",
    "sync_drain",
    "pageable_copies",
    "module_loading",
    "slow_calls",
}


def unpacked(name, folder):
    file = recordings.path(name)
    (folder / "trace").write_bytes(
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else recordings.content(file)
    )
    return folder / "trace"


def fast(*words):
    """Without the check against the schema, which other tests make."""
    return json.loads(tool.tracegraph(*words, "--format", "json").stdout)


def rows(path, kind, *flags):
    return fast("query", path, "--kind", kind, "--limit", 10**9, *flags)["rows"]


def check_large_causes(step):
    sizes = Counter()
    for row in step["critical-path"]:
        sizes[row["cause"], row["name"] if row["cause"] == "device" else None] += row["critical_ns"]
    codes = {finding["code"] for finding in step["findings"]}
    kernels = tool.by("name", step["kernels"])
    for (cause, name), size in sizes.items():
        if size <= step["totals"]["wall_ns"] / 10:
            continue
        if cause != "device":
            assert codes & {"host": HOST, "call": HOST | CALLS}.get(cause, LATENCY), (
                step["updates"]["selected"],
                cause,
            )
        elif name not in kernels:
            assert codes & {"dominant_copy", "pageable_copies", "dominant_kernel"}, (step["updates"]["selected"], name)
        elif kernels[name]["communication"]:
            assert "exposed_communication" in codes, (step["updates"]["selected"], name)
        else:
            short = kernels[name]["short_name"][:30]
            assert any(short in finding["message"] for finding in step["findings"]), (step["updates"]["selected"], name)


def check_halving_kernels(step):
    wall = step["totals"]["wall_ns"]
    own_kernels = sum(row["total_ns"] for row in step["kernels"] if not row["communication"])
    if min(max(device["compute_ns"] for device in step["devices"]), own_kernels) <= 0.9 * wall:
        return
    host = sum(row["critical_ns"] for row in step["halved"]["bottlenecks"] if row["cause"] in ("host", "call"))
    own_work = step["totals"]["host_ns"] - sum(row["waited_ns"] for row in step["syncs"])
    assert step["halved"]["gain_ns"] >= wall / 3 or (host > 0 and own_work > wall / 2), step["updates"]["selected"]


@pytest.mark.parametrize("name", ALL)
def test_every_step(name):
    path = recordings.path(name)
    steps = rows(path, "updates")
    for rank, count in Counter(row["rank"] for row in steps).items():
        lines = subprocess.check_output([tool.BUILD / "tests" / "every_step", path, str(rank)]).splitlines()
        assert len(lines) == count
        for step in map(json.loads, lines):
            assert step["totals"]["wall_ns"] > 0
            if "graph_capture" in tool.gap_codes(step):
                assert not step["findings"]
                continue
            if "cannot_replay" in tool.gap_codes(step):
                assert step["findings"]
                continue
            check_large_causes(step)
            if "halved" in step:
                check_halving_kernels(step)


def spanning_syncs(path):
    """For each of CUDA's syncs, how many span the end of work that they cover, by the trace's own rows."""
    if path.read_bytes().startswith(b"SQLite"):
        database = sqlite3.connect(path)
        tables = {
            name.removeprefix("CUPTI_ACTIVITY_KIND_") for (name,) in database.execute("SELECT name FROM sqlite_master")
        }
        query = "SELECT end, globalPid >> 24, correlationId FROM CUPTI_ACTIVITY_KIND_{}"
        work = [
            row
            for kind in tables & {"KERNEL", "MEMCPY", "MEMSET", "GRAPH_TRACE"}
            for row in database.execute(query.format(kind))
        ]
        query = "SELECT value, start, end, globalTid >> 24, correlationId FROM CUPTI_ACTIVITY_KIND_RUNTIME"
        query += " JOIN StringIds ON id = nameId"
        calls = [(name.split("_")[0], *rest) for name, *rest in database.execute(query)]
    else:
        events = [
            each
            for each in json.loads(path.read_text())["traceEvents"]
            if each.get("ph") == "X" and "correlation" in each.get("args", {})
        ]
        base = min((each["ts"] for each in events), default=0)
        timed = [
            (
                each["cat"].lower(),
                each["name"],
                (each["ts"] - base) * 1000,
                (each["ts"] - base + each["dur"]) * 1000,
                each["args"]["correlation"],
            )
            for each in events
        ]
        work = [
            (end, 0, number)
            for kind, _, _, end, number in timed
            if kind.removeprefix("gpu_") in ("kernel", "memcpy", "memset")
        ]
        calls = [
            (name, start, end, 0, number)
            for kind, name, start, end, number in timed
            if kind.endswith(("runtime", "driver"))
        ]
    work.sort()
    counts = Counter()
    for name, start, end, process, number in calls:
        # Without the stream, work that ends in the last tenth of a long sync is taken to be what it covers.
        if name.endswith("Synchronize") and end - start > 100_000:
            last = work[bisect.bisect(work, (end - (end - start) / 10,)) : bisect.bisect(work, (end,))]
            counts[name] += any(owner == process and launch < number for _, owner, launch in last)
    return counts


@pytest.mark.parametrize("name", ALL)
def test_a_sync_that_spans_the_end_of_its_work_is_a_wait(name, tmp_path):
    path = unpacked(name, tmp_path)
    blocking = Counter()
    for row in rows(path, "syncs", "--whole"):
        blocking[row["name"].split("_")[0]] += row["blocking"]
    assert not spanning_syncs(path) - blocking


def without_ranges(path):
    if path.read_bytes().startswith(b"SQLite"):
        with sqlite3.connect(path) as database:
            database.execute("DROP TABLE IF EXISTS NVTX_EVENTS")
        return
    trace = json.loads(path.read_text())
    ranges = ("cpu_op", "Operator", "user_annotation", "gpu_user_annotation", "python_function")
    path.write_text(
        json.dumps(trace | {"traceEvents": [each for each in trace["traceEvents"] if each.get("cat") not in ranges]})
    )


def steady_mean(path):
    steps = rows(path, "updates")
    steady = [row["wall_ns"] for row in steps if row["state"] == "captured" and row["number"] > 1]
    return statistics.mean(steady) if steady else None


@pytest.mark.parametrize("name", ALL)
def test_the_step_time_is_found_without_ranges(name, tmp_path):
    path = unpacked(name, tmp_path)
    known = steady_mean(path) or rows(path, "updates")[0]["wall_ns"]
    repeats = len(rows(path, "updates", "--rank", rows(path, "updates")[0]["rank"])) > 2
    without_ranges(path)
    found = steady_mean(path)
    if repeats or found:  # In a single step, a model's layers must not be taken for steps.
        assert found == pytest.approx(known, rel=0.05)


def test_the_pairs_have_their_true_step_times():
    with recordings.path("pairs/pairs.tsv").open() as table:
        header, *lines = [line.split("\t") for line in table]
    for pair in (dict(zip(header, line, strict=True)) for line in lines):
        for side in ("before", "after"):
            assert steady_mean(recordings.path(pair[side])) == pytest.approx(int(pair[f"{side}_ns"]), rel=0.05), pair[
                "pair"
            ]


def test_b200_vllm():
    path = recordings.path("field/b200_vllm_eager.json.gz")
    assert tool.summary(path)["devices"][0]["exposed_comm_ns"] == pytest.approx(2.14e6, abs=0.005e6)
    assert not [row for row in tool.query(path, "kernels") if "enable_if" in row["short_name"]]


def test_a100_first_launches():
    top = tool.summary(recordings.path("field/a100_first_launches.json.gz"))["findings"][0]
    assert (top["code"], top["evidence"]["loading_ns"]) == ("module_loading", pytest.approx(675e6, rel=0.005))


def test_four_ranks_in_one_file():
    summary = tool.summary(recordings.path("field/merged_4ranks_nccl_only.json.gz"))
    assert (summary["provenance"]["processes"], summary["totals"]["kernels"]) == (4, 84)
    assert not [finding for finding in summary["findings"] if "precision" in finding["advice"]]


def test_an_event_on_the_default_stream():
    path = recordings.path("field/default_stream_event.sqlite.zst")
    waits = tool.by("name", tool.query(path, "syncs"))["cudaEventSynchronize"]
    assert (waits["blocking"], waits["waited_ns"]) == (2, pytest.approx(2 * 980e3, rel=0.02))
    top = tool.summary(path)["findings"][0]
    assert (top["code"], top["gain_ns"]) == ("start_up", pytest.approx(135e6, rel=0.01))


def test_unexplained_time_leads_where_it_is_most_of_the_step():
    summary = tool.summary(recordings.path("kineto/a100_compile_rank0of16.json.gz"))
    top = summary["findings"][0]
    assert top["code"] == "unexplained_time"
    assert top["evidence"]["critical_ns"] / summary["totals"]["wall_ns"] == pytest.approx(0.63, abs=0.01)


def test_small_operators_get_no_advice_about_data_loaders():
    findings = tool.query(recordings.path("kineto/a100_ddp_nccl_rank0of2.json.gz"), "findings")
    assert [finding["code"] for finding in findings].count("small_operators") == 1
    assert not [
        finding for finding in findings if "workers" in finding["advice"] or "as_strided" in (finding["path"] or "")
    ]
