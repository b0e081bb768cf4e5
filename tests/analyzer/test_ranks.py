"""Ranks on one timeline: real recordings, and the simulated job with its known truth."""

import gzip
import json
import sys
from dataclasses import replace

import pytest

import simulate
from support import pytorch, recordings, tool
from support.script import MS, US

DLRM = "kineto/v100_dlrm_8ranks"


def ranks(path, *flags):
    return tool.document("query", path, "--kind", "ranks", *flags)


def test_rank_7_provably_causes_the_most_waiting():
    output = ranks(recordings.path(DLRM))
    worst, *others = output["rows"]
    assert worst["rank"] == 7 and worst["wait_caused_min_ns"] >= 29.9 * MS
    assert max(row["wait_caused_max_ns"] for row in others) <= 13.2 * MS
    assert output["cross_rank_uncertainty_ns"] == pytest.approx(600 * US, rel=0.05)
    summary = tool.summary(recordings.path(DLRM))
    assert {"late_rank_unrecorded", "pairing_inferred"} <= tool.gap_codes(summary)
    evidence = tool.by("code", summary["findings"])["slow_rank"]["evidence"]
    assert (evidence["rank"], evidence["doing"]) == (7, None)


def test_moving_clocks_by_hours_or_days_changes_nothing(tmp_path):
    for number, file in enumerate(sorted(recordings.path(DLRM).iterdir())):
        trace = json.loads(gzip.decompress(file.read_bytes()))
        for event in trace["traceEvents"]:
            event["ts"] = int(event.get("ts", 0)) + (-5) ** number * 3_600_000_000 // 100
        (tmp_path / file.stem).write_text(json.dumps(trace))
    assert ranks(tmp_path) == ranks(recordings.path(DLRM))


def test_the_long_broadcast_is_waiting_for_the_other_rank():
    row = tool.query(recordings.export("ddp-nccl-2rank"), "collectives", "--whole")[0]
    assert (row["name"], row["rank"], row["last_rank"], row["pairing"]) == ("broadcast", 0, 1, "identity")
    assert row["wait_ns"] == pytest.approx(132 * MS, rel=0.01) and row["certain"]


def test_a_stall_that_every_rank_has_is_not_put_down_to_the_slow_one():
    findings = tool.summary(recordings.export("ddp-nccl-2rank"), "--whole")["findings"]
    assert (findings[0]["code"], findings[0]["path"]) == ("host_stall", "distributed_training")
    assert tool.by("code", findings)["slow_rank"]["path"].endswith("warmup")


def test_what_does_not_pair_by_order_is_refused_with_its_reason():
    output = tool.document("query", recordings.path("kineto/recsys_2of128ranks"), "--kind", "collectives")
    assert "do not fit" in tool.by("code", output["gaps"])["collectives_unpaired"]["message"]
    # On the other stream there is one a step, and its ends agree within 0.4 ms.
    assert sorted(row["duration_ns"] // MS for row in output["rows"] if row["pairing"]) == [42, 42]


@pytest.mark.parametrize(
    ("other", "code"), [("recsys_2of128ranks/rank1", "mixed_jobs"), ("mi300x_ddp_rccl_rank0of8", "duplicate_rank")]
)
def test_files_that_are_not_one_run_are_named(other, code, tmp_path):
    (tmp_path / "a.gz").symlink_to(recordings.path(DLRM + "/rank0.json.gz"))
    (tmp_path / "b.gz").symlink_to(recordings.path(f"kineto/{other}.json.gz"))
    for flags in ([], ["--max-ranks", 1]):
        error = tool.error("summary", tmp_path, *flags)
        assert error["code"] == code and "a.gz and " in error["message"] and "b.gz" in error["message"]


def test_one_rank_has_no_bound_across_ranks():
    output = ranks(recordings.path("kineto/a100_ddp_nccl_rank0of2.json.gz"))
    assert output["cross_rank_uncertainty_ns"] is output["rows"][0]["wait_caused_ns"] is None


JOB = simulate.Job(ranks=3)


def wall(folder):
    return tool.summary(folder, "--update", 3)["totals"]["wall_ns"]


def test_waits_and_bandwidth_are_the_simulators(tmp_path):
    truth = simulate.write(JOB, tmp_path)
    starts = [[r["start_ns"] for r in rank.records if r.get("stream") == 13 and "end_ns" in r] for rank in truth]
    rows = tool.query(tmp_path, "collectives", "--update", 3)
    for row in rows:
        arrivals = [each[row["sequence"] - 1] for each in starts]
        assert (row["wait_ns"], row["transfer_ns"]) == (max(arrivals) - arrivals[row["rank"]], JOB.transfer_ns)
        assert row["bus_bytes_per_second"] == pytest.approx(simulate.BUCKET_BYTES / 400e-6 * 4 / 3)
    assert len(rows) == 3 * JOB.layers and rows[0]["last_rank"] == JOB.slow_rank


def test_the_critical_path_and_whatif_cross_ranks(tmp_path):
    simulate.write(JOB, job := tmp_path / "job")
    path = [row for row in tool.query(job, "critical-path", "--update", 3) if row["critical_ns"]]
    assert (path[0]["rank"], path[0]["path"]) == (JOB.slow_rank, "step/data_loader")
    assert sum(row["critical_ns"] for row in path) == wall(job)
    finding = tool.summary(job, "--update", 3)["findings"][0]
    assert (finding["code"], finding["path"]) == ("slow_rank", "step/data_loader")
    for flag, changed in {
        "--fix=slow_rank": replace(JOB, extra_load_ns=0),
        "--scale=data_loader=0.5": replace(JOB, load_ns=JOB.load_ns // 2, extra_load_ns=JOB.extra_load_ns // 2),
        "--scale=AllReduce_Sum=4": replace(JOB, transfer_ns=4 * JOB.transfer_ns),
    }.items():
        simulate.write(changed, tmp_path / "changed")
        predicted = tool.document("whatif", job, "--update", 3, flag)["predicted_ns"]
        assert predicted == pytest.approx(wall(tmp_path / "changed"), rel=0.01), flag


def test_no_claim_rests_on_less_than_the_bound(tmp_path):
    simulate.write(replace(JOB, extra_load_ns=JOB.transfer_ns * 3 // 4), tmp_path)
    summary = tool.summary(tmp_path)
    assert "slow_rank" not in tool.by("code", summary["findings"]) and "late_rank_unproved" in tool.gap_codes(summary)
    assert ranks(tmp_path)["rows"][0]["rank"] == JOB.slow_rank


def kineto(folder, *ranks):
    """Each rank is its all-reduces, as (start, end) in microseconds or with a sequence number too."""
    for rank, kernels in enumerate(ranks):
        events = []
        for start, end, *sequence in kernels:
            named = {"Collective name": "allreduce", "Process Group Name": "0", "Seq": sequence[0]} if sequence else {}
            args = {"device": 0, "stream": 7, "correlation": len(events) + 1} | named
            kernel = {"ph": "X", "cat": "kernel", "name": "ncclKernel_AllReduce", "pid": 0, "tid": 7, "args": args}
            events.append(kernel | {"ts": start, "dur": end - start})
        (folder / f"{rank}.json").write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))
    return folder


def test_an_ambiguous_order_is_refused_until_it_is_pinned(tmp_path):
    periodic = [(1000 * i, 1000 * i + 100) for i in range(1, 7)]
    kineto(tmp_path, periodic, [(start + 90, end) for start, end in periodic[:4]])
    assert "equally" in tool.by("code", ranks(tmp_path)["gaps"])["collectives_unpaired"]["message"]
    rows = tool.query(tmp_path, "collectives", "--pin", "1=2", "--sort", "start_ns")
    assert [row["wait_ns"] for row in rows if row["rank"] == 0] == [None, None] + [90 * US] * 4
    assert tool.error("summary", tmp_path, "--pin", "7=1", status=2)["code"] == "usage"


@pytest.mark.parametrize(
    ("second", "code"),
    [([(5, 10, 1), (900, 905, 2)], "rank_clocks_contradictory"), ([(5, 10, 1), (100, 110, 1)], "collectives_unpaired")],
)
def test_what_cannot_be_true_is_named_and_withheld(second, code, tmp_path):
    output = ranks(kineto(tmp_path, [(1, 10, 1), (100, 110, 2)], second))
    assert "number 1" in tool.by("code", output["gaps"])[code]["message"]
    assert output["cross_rank_uncertainty_ns"] is output["rows"][0]["wait_caused_ns"] is None


def test_a_request_bounds_two_hosts(tmp_path):
    """The caller's span is longer than the server's by the width of the bound."""
    program = """
import sys, time, tracegraph
with tracegraph.span("request"):
    tracegraph.link("a", caller=sys.argv[1] == "0"); time.sleep(0.3 if sys.argv[1] == "0" else 0)
"""
    for rank in (0, 1):
        words = ("--whole", "--job", "j", "-o", tmp_path, "--", sys.executable, "-c", program, rank)
        tool.tracegraph("run", *words, env={"PYTHONPATH": pytorch.PACKAGE, "RANK": rank, "WORLD_SIZE": 2})
    assert "rank_clocks_contradictory" in tool.gap_codes(ranks(tmp_path))  # On one host, one ran after the other.
    dump = tool.dumps(tmp_path)[1]
    dump.write_text(dump.read_text().replace('"host":"', '"host":"other-'))
    outer, inner = (row["duration_ns"] for row in tool.query(tmp_path, "slowest"))
    assert ranks(tmp_path)["cross_rank_uncertainty_ns"] == pytest.approx(outer - inner, rel=0.001)
