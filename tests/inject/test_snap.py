"""`--on-demand` and `tracegraph snap`, on a native job over the stand-in CUPTI."""

import contextlib
import os
import signal
import subprocess

import pytest

from support import long_job, processes, tool
from support.script import PLAIN


def kernels(folder):
    return {row["name"]: row["count"] for row in tool.query(folder, "kernels")}


def test_each_snap_has_its_own_step_and_kernel(tmp_path, flavour):
    with long_job.native(tmp_path, flavour, on_demand=1) as job:
        assert not list(tmp_path.iterdir())
        for number in range(1, 4):
            (asked,) = job.tell("go")
            summary = job.snap()
            step = summary["updates"]["selected"]
            assert step > asked and summary["totals"]["spans"] == 3 and summary["health"]["valid"]
            assert kernels(tmp_path / f"snap-00{number}") == {f"kernel_{step % 10}": 1}
            assert not tool.gap_codes(summary) - {"no_allocations", "no_gradients", "unexplained_time"}
        job.end()
    assert sorted(os.listdir(tmp_path)) == ["snap-001", "snap-002", "snap-003"]
    assert (
        tool.records(tmp_path / "snap-002")[-1]["reason"] == "complete" and len(os.listdir(tmp_path / "snap-002")) == 1
    )


def test_tracing_is_off_between_snaps_and_never_finalised(tmp_path):
    log = tmp_path / "cupti.log"
    with long_job.native(tmp_path / "run", on_demand=1, env={"STANDIN_LOG": log}) as job:
        job.snap(), job.snap()
        job.end()
    calls = [line.split()[:2] for line in log.read_text().splitlines()]
    names = [name for name, _ in calls]
    assert names.count("subscribe") == 1 and "finalize" not in names
    last = {kind: name for name, kind in calls if name in ("enable", "disable")}
    assert set(last.values()) == {"disable"}


def test_several_steps_and_a_stretch_of_time(tmp_path, flavour):
    with long_job.native(tmp_path, flavour, on_demand=1) as job:
        job.snap("--steps", 4)
        timed = job.snap("--duration", 0.3)
        job.end()
    assert len(tool.records(tmp_path / "snap-001", "kernel")) == 4
    assert timed["updates"]["count"] == 1 and timed["totals"]["host_ns"] >= 300_000_000
    assert timed["totals"]["kernels"] > 1


def test_compare_shows_what_changed_between_two_snaps(tmp_path):
    with long_job.native(tmp_path, on_demand=1, pace=5000, gpu=False) as job:
        job.snap()
        job.reach(job.tell("pace 25000")[0] + 10)
        job.snap()
        job.end()
    assert tool.document("compare", tmp_path / "snap-001", tmp_path / "snap-002")["verdict"] == "regressed"


def test_ranks_capture_the_same_step_though_one_is_ahead(tmp_path, flavour):
    with contextlib.ExitStack() as stack:
        jobs = []
        for rank in range(2):
            place = {"RANK": rank, "WORLD_SIZE": 2, "TRACEGRAPH_JOB": "pair"}
            jobs.append(stack.enter_context(long_job.native(tmp_path, flavour, 5000, on_demand=1, env=place)))
        jobs[0].snap()
        for job in jobs:
            job.end()
    captured = [tool.summary(dump)["updates"]["selected"] for dump in tool.dumps(tmp_path / "snap-001")]
    assert len(captured) == 2 and captured[0] == captured[1]


def test_a_kill_during_a_snap_loses_no_earlier_one(tmp_path):
    with long_job.native(tmp_path, on_demand=1) as job:
        first = job.snap()
        with processes.started(tool.COMMAND, "snap", tmp_path, "--duration", 0.5, "--timeout", 1) as second:
            processes.until(lambda: list(tmp_path.glob("snap-002/.answer.*")))
            job.process.send_signal(signal.SIGKILL)
            assert second.wait(60) == 3 and "was killed" in second.stderr.read()
    assert tool.summary(tmp_path / "snap-001") == first and os.listdir(tmp_path) == ["snap-001"]


@pytest.mark.parametrize("flags", [("--steps", 10**8), ("--duration", 3600)])
def test_a_capture_ends_when_its_snap_is_interrupted(tmp_path, flags):
    with long_job.native(tmp_path, on_demand=1) as job:
        with processes.started(tool.COMMAND, "snap", tmp_path, *flags) as snap:
            recording = lambda path: path.read_text().split()[1] == "3"  # noqa: E731
            processes.until(lambda: any(map(recording, tmp_path.glob("snap-001/.answer.*"))))
            snap.terminate()
        assert job.snap()["totals"]["kernels"] > 0 and tool.dumps(tmp_path / "snap-001")
        job.end()


def test_a_request_that_is_not_served_says_why(tmp_path):
    def reason(folder):
        error = tool.error("snap", folder, "--timeout", 0.5)
        assert error["code"] == "snap_timeout" and not os.listdir(folder)
        return error["message"]

    assert "cannot be attached to" in reason(tmp_path)
    with long_job.native(tmp_path / "a", on_demand=1, range="no such range") as job:
        assert "began no step" in reason(job.folder)
        assert job.snap("--duration", 0.1)["totals"]["spans"] > 0
    with long_job.native(tmp_path / "b", on_demand=1) as job:
        job.tell("hang")
        assert "no further step ended" in reason(job.folder)
    with long_job.native(tmp_path / "c", on_demand=1, env={"RANK": 0, "WORLD_SIZE": 3}) as job:
        assert "2 of 3 ranks did not answer" in reason(job.folder)
    assert "cannot be attached to" in tool.error("snap", tmp_path / "absent")["message"]


def test_only_who_may_write_to_the_folder_can_ask(tmp_path):
    def as_another_user():
        if os.getuid() == 0:
            os.setuid(65534)

    tmp_path.chmod(0o555)
    with open(tool.COMMAND) as program:  # That user may have no way to the file, or to the folder.
        words = [f"/proc/self/fd/{program.fileno()}", "snap", "."]
        options = {"pass_fds": [program.fileno()], "cwd": tmp_path, "preexec_fn": as_another_user}
        result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 2 and "only who may write there" in result.stderr


@pytest.mark.parametrize("text", ["", "7 1 1 0 0", "7 ../x 1 0 0\n", "7 1 0 0 0\n", "-1 1 1 0 0\n", "x" * 1000])
def test_a_broken_request_is_ignored(tmp_path, text):
    (tmp_path / ".snap-request").write_text(text)
    with long_job.native(tmp_path, on_demand=1) as job:
        job.reach(80)
        job.end()
    assert os.listdir(tmp_path) == [".snap-request"]


@pytest.mark.parametrize(
    "flags", ["--on-demand --update 3", "--on-demand --finalize", "--on-slow 1", "--on-slow 3 --whole"]
)
def test_flags_that_do_not_go_together(flags):
    assert flags.split()[0] in tool.tracegraph("run", *flags.split(), "--", "true", status=2).stderr


def test_run_ends_with_the_programs_status_if_nobody_asked(tmp_path):
    result = tool.tracegraph("run", "--on-demand", "-o", tmp_path, "--", PLAIN.program("long_job"), 100, input="quit\n")
    assert "no tracegraph snap asked" in result.stderr


def test_a_program_whose_main_thread_exits_first_still_ends(tmp_path):
    PLAIN.run([processes.JOB, "main-exits", 10], tmp_path, on_demand=1)
    assert not os.listdir(tmp_path)


def test_a_soak_of_a_million_steps_and_200_snaps(tmp_path):
    def usage(job):
        """Threads come and go, so the least of several looks counts."""
        return [min(column) for column in zip(*(job.tell("usage")[1:] for _ in range(200)), strict=True)]

    with long_job.native(tmp_path, pace=0, on_demand=1, on_slow=1000, env={"STANDIN_UNCHECKED": 1}) as job:
        for number in range(1, 201):
            tool.tracegraph("snap", tmp_path)
            if number == 20:
                before, (start,) = usage(job), job.tell("go")
        job.reach(start + 1_000_000)
        after = usage(job)
        job.end()
    grown_pages, grown_heap, grown_threads, grown_descriptors = (
        new - old for new, old in zip(after, before, strict=True)
    )
    # A thread's empty log, kept from each snap, would be 1 MB of heap. malloc's idle pages vary by several MB.
    assert grown_heap < 200_000 and grown_pages < 2000 and grown_threads <= 0 and grown_descriptors <= 0
    assert len(list(tmp_path.glob("snap-*/*.jsonl"))) == 200
