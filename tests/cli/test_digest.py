"""Digests answer as the full traces do, on one machine or on Dask."""

import json
import sys

import pytest

import simulate
from support import cluster, pytorch, recordings, tool


def answers(path, *flags):
    summary = tool.summary(path, *flags)
    kinds = {
        kind: tool.query(path, kind, *flags)
        for kind in ("ranks", "collectives", "clocks", "kernels", "api", "copies", "updates")
    }
    return kinds | {field: summary[field] for field in ("devices", "totals", "cross_rank_uncertainty_ns")}


@pytest.fixture
def job(tmp_path):
    simulate.write(simulate.Job(ranks=5), tmp_path / "job")
    return tmp_path / "job"


@pytest.mark.parametrize("source", ["kineto/v100_dlrm_8ranks", "kineto/recsys_2of128ranks", "nsight/ddp-nccl-2rank"])
def test_digests_of_recordings(source, tmp_path):
    tool.tracegraph("digest", recordings.path(source), "-o", tmp_path / "digests")
    assert answers(tmp_path / "digests") == answers(recordings.path(source))


def test_one_rank_at_a_time_into_one_file(job, tmp_path):
    lines = [tool.tracegraph("digest", dump, "--update", 4).stdout for dump in tool.dumps(job)]
    tool.validator("digest").validate(json.loads(lines[0]))
    assert len(lines[0]) < tool.dumps(job)[0].stat().st_size / 10
    (tmp_path / "all.jsonl").write_text("".join(json.dumps(json.loads(line), sort_keys=True) + "\n" for line in lines))
    assert answers(tmp_path / "all.jsonl") == answers(job, "--update", 4)
    summary = tool.summary(tmp_path / "all.jsonl")
    assert "data_loader" in tool.by("code", summary["findings"])["slow_rank"]["message"]
    assert summary["provenance"]["simulated"] and "digest" in tool.gap_codes(summary)
    assert tool.error("summary", tmp_path / "all.jsonl", "--update", 3)["code"] == "no_such_update"


def test_many_ranks_are_digested_on_the_way_at_any_thread_count(job):
    assert answers(job, "--max-ranks", 2) == answers(job)
    assert tool.summary(job, "--max-ranks", 2, "--threads", 1) == tool.summary(job, "--max-ranks", 2, "--threads", 4)
    assert tool.query(job, "spans", "--max-ranks", 2, "--rank", 3) == tool.query(job, "spans", "--rank", 3)


@pytest.mark.parametrize("reader", ["chrome", "sqlite"])
def test_reading_ahead_changes_no_byte(reader, tmp_path):
    if reader == "chrome":
        whole = recordings.path("kineto/a100_ddp_nccl_rank0of2.json.gz")
    else:
        whole = recordings.export("mnist-before")
    cut = tmp_path / whole.name
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size * 9 // 10])
    for path in (whole, cut):
        one, two = (tool.tracegraph("report", path, "--salvage", "--threads", count).stdout for count in (1, 2))
        assert one == two and ("truncated_input" in one) == (path != whole)


def test_bounds_through_one_rank_hold_for_many(tmp_path):
    simulate.write(simulate.Job(ranks=80, layers=6, steps=3, slow_rank=41), tmp_path)
    finding = tool.by("code", tool.summary(tmp_path)["findings"])["slow_rank"]["evidence"]
    assert finding["rank"] == 41 and 0 < finding["wait_caused_min_ns"] <= finding["wait_caused_ns"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"facts":{', '"facts":', "malformed_record"),
        ('"busy_ns":', '"busy_ns":"x","_":', "malformed_record"),
        ("digest/1", "digest/2", "unsupported_version"),
    ],
)
def test_a_damaged_digest(old, new, code, job, tmp_path):
    (tmp_path / "d.jsonl").write_text(tool.tracegraph("digest", job).stdout.replace(old, new))
    assert tool.error("summary", tmp_path / "d.jsonl")["code"] == code


def test_two_dask_workers_give_the_same_as_one_process(job, tmp_path):
    with cluster.start() as dask:

        def digest(pattern, **options):
            words = ("--scheduler", dask.scheduler_address, "-o", tmp_path / "dask", pattern)
            command = [sys.executable, "-m", "tracegraph.digest", "--command", tool.COMMAND, *words]
            return tool.execute(command, env={"PYTHONPATH": pytorch.PACKAGE}, **options)

        assert "none of 2 workers" in digest(job / "*.gz", status=3).stderr
        digest(job / "*.jsonl")
    tool.tracegraph("digest", job, "-o", tmp_path / "alone")
    contents = lambda name: [path.read_text() for path in sorted((tmp_path / name).iterdir())]  # noqa: E731
    assert contents("dask") == contents("alone") and answers(tmp_path / "dask") == answers(job)


def test_a_collective_gets_no_advice_on_tuning_kernels():
    findings = tool.query(tool.FIXTURES / "ranks.digest.jsonl", "findings")
    dominant = [row["message"] for row in findings if row["code"] == "dominant_kernel"]
    assert dominant and not [message for message in dominant if "nccl" in message]


def test_a_digest_lists_the_copies_and_calls_that_it_counts(tmp_path):
    traces, released = tool.FIXTURES / "ranks", tool.FIXTURES / "ranks.digest.jsonl"
    tool.tracegraph("digest", traces, "-o", digests := tmp_path / "ranks.jsonl")
    for kind in ("copies", "api", "kernels"):
        assert tool.query(digests, kind) == tool.query(traces, kind) != []

    totals = tool.summary(traces)["totals"]
    (copies,) = tool.query(released, "copies")
    assert (copies["count"], copies["total_ns"], copies["bytes"]) == (totals["copies"], totals["copy_ns"], None)
    gaps = tool.by("code", tool.document("query", released, "--kind", "api")["gaps"])
    assert gaps["unnamed_calls"]["count"] == totals["calls"]
