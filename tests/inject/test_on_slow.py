"""`--on-slow`, on a native job over the stand-in CUPTI. Stalls are far longer than a busy machine's own."""

import signal

from support import long_job, processes, tool

FACTOR = 40


def paths(folder, step):
    return {row["path"]: row["total_ns"] for row in tool.query(folder, "spans", "--update", step)}


def test_a_slow_step_is_written_with_a_typical_one(tmp_path, flavour):
    with long_job.native(tmp_path, flavour, on_slow=FACTOR) as job:
        job.reach(60)
        (step,) = job.tell("slow 400")
        folder = job.written(f"slow-step-{step}")
        job.end()
    assert paths(folder, step)["step/stall"] >= 400_000_000
    assert set(paths(folder, step - 1)) == {"step", "step/forward", "step/forward/layer"}
    summary = tool.summary(folder)
    (finding,) = summary["findings"]
    assert (summary["updates"]["selected"], finding["code"], finding["path"]) == (step, "slow_steps", "step/stall")
    assert not summary["updates"]["typical"]
    assert tool.gap_codes(summary) == {"not_traced"} and summary["totals"]["kernels"] is None
    assert tool.summary(tmp_path)["updates"]["selected"] == 5


def test_slow_steps_with_a_period_get_a_full_capture(tmp_path, flavour):
    with long_job.native(tmp_path, flavour, on_slow=FACTOR, on_demand=1) as job:
        fourth = (job.tell("every 50 200")[0] // 50 + 4) * 50
        folder = job.written(f"slow-step-{fourth}")
        job.end()
    assert "step/checkpoint" in paths(folder, fourth) and "step/checkpoint" not in paths(folder, fourth - 1)
    assert [row["name"] for row in tool.records(folder, "kernel")] == ["kernel_9", "kernel_0"]


def test_slow_steps_that_persist_get_a_full_capture(tmp_path):
    with long_job.native(tmp_path, on_slow=FACTOR, on_demand=1) as job:
        job.reach(70)
        first = job.tell("pace 200000")[0] + 1
        traced = job.written(f"slow-step-{first + 4}")  # Three in a row, and one in which tracing warms up.
        job.end()
    assert tool.summary(traced)["totals"]["kernels"] == 1 and tool.dumps(tmp_path / f"slow-step-{first}")
    assert not (tmp_path / f"slow-step-{first + 1}").exists()


def test_the_limit_is_reported_and_a_far_slower_step_passes_it(tmp_path):
    with long_job.native(tmp_path, on_slow=FACTOR) as job:
        job.reach(60)
        for distance in range(5, 12):
            job.reach(job.tell("slow 200")[0] + distance)
        (step,) = job.tell("slow 1200")
        job.written(f"slow-step-{step}")
        errors = job.end()
    assert errors.count("was slow and was not written") == 1 and "capture_limit" in tool.gap_codes(
        tool.summary(tmp_path)
    )
    assert sum("not_traced" in tool.gap_codes(tool.summary(each)) for each in tmp_path.glob("slow-*")) == 5 + 1


def test_a_step_that_never_ends_is_written_and_survives_a_kill(tmp_path, flavour):
    with long_job.native(tmp_path, flavour, on_slow=FACTOR) as job:
        (step,) = job.tell("hang")
        folder = job.written("stuck-step")
        job.process.send_signal(signal.SIGKILL)
        assert "Sanitizer" not in job.process.stderr.read()
    (finding,) = tool.summary(folder)["findings"]
    assert (finding["code"], finding["evidence"]["step"]) == ("stuck_step", step)
    assert tool.summary(folder)["totals"]["wall_ns"] >= 5_000_000_000
    rows = tool.query(folder, "stuck")
    assert {tuple(row["ranges"]): row["runs_step"] for row in rows} == {
        ("step", "wait_for_peers"): True,
        ("read_shard",): False,
    }
    assert rows[0]["collective"] == "ncclAllReduce" and tool.summary(tmp_path)["totals"]["kernels"] == 1


def test_a_stuck_step_that_ends_after_all_is_only_slow(tmp_path):
    with long_job.native(tmp_path, on_slow=FACTOR, on_demand=1, gpu=False) as job:
        (step,) = job.tell("hang")
        job.written("stuck-step")
        job.tell("go")
        job.written(f"slow-step-{step}")
        processes.until(lambda: not (tmp_path / "stuck-step").exists())
        job.end()


def test_a_folder_with_another_jobs_later_captures_is_in_use(tmp_path):
    with long_job.native(tmp_path, on_demand=1, gpu=False) as job:
        job.snap()
        job.end()
    assert "another job" in tool.tracegraph("run", "-o", tmp_path, "--", "true", status=2).stderr
