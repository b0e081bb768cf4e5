"""A program that misbehaves does the same with the library as without it. Its dump is whole, or is not there.

A full disk is in test_harmless.py.
"""

import random
import signal
import subprocess
import time

import pytest

from support import tool
from support.script import PLAIN

FAULTS = PLAIN.program("faults")
INSIDE, WHILE_WRITING, AFTER = 5, 7, 9


def injected(folder):
    return {"NVTX_INJECTION64_PATH": tool.LIBRARY, "TRACEGRAPH_OUTPUT": folder}


def same_with_and_without(fault, step, folder, mebibytes=None, **env):
    alone = tool.execute([FAULTS, fault, step], status=None, **tool.capped())
    ours = tool.execute([FAULTS, fault, step], injected(folder) | env, status=None, **tool.capped(mebibytes))
    assert (ours.returncode, ours.stdout) == (alone.returncode, alone.stdout)
    assert "internal error" not in ours.stderr
    return ours


def counts(folder):
    return {row["name"]: row["count"] for row in tool.query(folder, "spans")}


@pytest.mark.parametrize("step", [INSIDE, WHILE_WRITING, AFTER])
@pytest.mark.parametrize(
    ("fault", "status"), [("sigint", -signal.SIGINT), ("_exit", 7), ("exec", 0), ("crash", -signal.SIGSEGV)]
)
def test_a_sudden_end(fault, status, step, tmp_path):
    assert same_with_and_without(fault, step, tmp_path).returncode == status
    assert len(tool.dumps(tmp_path)) in {INSIDE: [0], WHILE_WRITING: [0, 1], AFTER: [1]}[step]
    if tool.dumps(tmp_path):
        assert counts(tmp_path) == {"step": 1, "work": 10}
        assert "no_clean_exit" in tool.gap_codes(tool.summary(tmp_path))


def test_run_says_that_a_crash_came_before_the_capture(tmp_path):
    result = tool.tracegraph("run", "-o", tmp_path, "--", FAULTS, "crash", INSIDE, status=-11, **tool.capped())
    assert "signal 11" in result.stderr


def test_sigkill_at_random_moments(tmp_path):
    def start(folder):
        env = tool.environment(**injected(folder))
        return subprocess.Popen([FAULTS, "many", str(INSIDE)], env=env, stdout=subprocess.DEVNULL)

    began = time.perf_counter()
    start(tmp_path / "whole").wait()
    length, moments = time.perf_counter() - began, random.Random(1)
    for trial in range(40):
        process = start(folder := tmp_path / str(trial))
        time.sleep(moments.uniform(0, 1.3 * length))
        finished = tool.dumps(folder)
        process.kill()
        process.wait()
        assert set(finished) <= set(tool.dumps(folder))
        if tool.dumps(folder):
            assert counts(folder) == {"step": 1, "work": 10, "many": 50_000}
        elif folder.exists():  # What was being written must not pass for a dump.
            assert tool.error("summary", folder)["code"] == "no_traces"


@pytest.mark.parametrize("step", [INSIDE, WHILE_WRITING, AFTER])
def test_forked_workers_neither_hang_nor_write(step, tmp_path):
    assert same_with_and_without("fork", step, tmp_path).stdout.count("worker ended with 0") == 16
    assert len(list(tmp_path.iterdir())) == 1 and tool.summary(tmp_path)["updates"]["count"] == 12
    assert counts(tmp_path).items() >= {"step": 1, "work": 10}.items() and "in a worker" not in counts(tmp_path)


def test_64_threads_that_come_and_go(tmp_path):
    same_with_and_without("threads", INSIDE, tmp_path)
    assert counts(tmp_path) == {"step": 1, "work": 10, "thread": 3 * 64}


def test_more_pops_than_pushes(tmp_path):
    same_with_and_without("pops", INSIDE, tmp_path)
    assert counts(tmp_path) == {"step": 1, "work": 10}
    assert tool.by("code", tool.summary(tmp_path)["gaps"])["unmatched_pops"]["count"] == 1000


def test_more_pushes_than_a_threads_stack_holds(tmp_path):
    same_with_and_without("pushes", INSIDE, tmp_path, mebibytes=400)
    summary = tool.summary(tmp_path, **tool.capped(600))
    assert summary["health"]["valid"] and {"dropped_ranges", "partial_update"} <= tool.gap_codes(summary)


def test_a_million_distinct_names(tmp_path):
    same_with_and_without("names", INSIDE, tmp_path, mebibytes=600)
    page = tool.document("query", tmp_path, "--kind", "spans", **tool.capped(4000))
    assert page["total"] == 1_000_002


def test_an_update_that_never_ends_stays_within_its_memory(tmp_path):
    same_with_and_without("endless", INSIDE, tmp_path, mebibytes=300, TRACEGRAPH_MAX_MEMORY="4M")
    summary = tool.summary(tmp_path)
    dropped = tool.by("code", summary["gaps"])["dropped_ranges"]["count"]
    assert "partial_update" in tool.gap_codes(summary) and summary["totals"]["spans"] + dropped == 20_000_011
