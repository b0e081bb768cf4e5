"""A long job keeps its first and its slowest steps one by one, and the rest in blocks."""

import sys

import pytest

from support import pytorch, tool

JOB = """
import sys, time, tracegraph
for number in range(1, int(sys.argv[1]) + 1):
    tracegraph.update()
    if number == 30_000:
        time.sleep(0.5)
    if len(sys.argv) > 2:
        tracegraph.record_batch(samples=4, tokens=100)
"""


def job(folder, *words):
    command = [sys.executable, "-c", JOB, *words]
    tool.tracegraph("run", "-o", folder, "--", *command, env={"PYTHONPATH": pytorch.PACKAGE})
    return folder


def test_the_dump_grows_with_the_logarithm_of_the_steps(tmp_path):
    short, long = (tool.dumps(job(tmp_path / str(count), count))[0].stat().st_size for count in (100_000, 1_000_000))
    # A week of steps of a millisecond is under three more factors of ten.
    assert long + 3 * (long - short) < 16 << 20


def test_no_step_is_lost_and_the_slowest_keeps_its_number(tmp_path):
    folder = job(tmp_path / "run", 200_000, "batches")
    rows, run = tool.query(folder, "steps"), tool.summary(folder)["run"]
    assert len(rows) < 30_000 and max(rows, key=lambda row: row["host_ns"])["number"] == 30_000
    left_out = sum(row["state"] not in ("clean", "warmup") for row in rows)
    assert run["steps"] + run["warmup_steps"] + left_out == 200_000
    assert run["samples_per_s"] == pytest.approx(4e9 / run["mean_ns"], rel=0.01)
    assert run["tokens_per_s"] == pytest.approx(25 * run["samples_per_s"])
    tool.tracegraph("digest", folder, "--output", tmp_path / "digest.jsonl")
    assert tool.summary(tmp_path / "digest.jsonl")["run"] == run
