"""What goes wrong after hours, in real PyTorch jobs: on one process, and on two ranks under torchrun."""

import pytest

from support import long_job, pytorch, tool
from support.long_job import line_of

RANKS = pytest.mark.parametrize("ranks", [1, 2])


def finished(folder, source, *flags, ranks=1, status=0):
    with long_job.torch(folder, source, *flags, ranks=ranks) as job:
        errors = job.process.communicate(timeout=300)[1]
    assert job.process.returncode == status, errors
    return job.folder, errors


def findings(folder):
    return tool.by("code", tool.query(folder, "findings"))


@RANKS
def test_snaps_have_modules_and_gradients(tmp_path, ranks):
    with long_job.torch(tmp_path, "while True: train(); time.sleep(0.005)", "--on-demand", ranks=ranks) as job:
        steps = [job.snap("--timeout", 120)["updates"]["selected"] for _ in range(3)]
        timed = job.snap("--duration", 0.5)
    assert steps == sorted(set(steps)) and not tool.dumps(job.folder) and timed["totals"]["spans"] > 10
    for number, step in enumerate(steps, 1):
        dumps = tool.dumps(job.folder / f"snap-00{number}")
        assert [tool.summary(dump)["updates"]["selected"] for dump in dumps] == [step] * ranks
        assert sum(row["state"] == "present" for row in tool.query(dumps[0], "gradients")) == 4
        assert tool.by("path", tool.query(dumps[0], "spans"))["forward/Sequential/2"]["count"] == 1
        assert "hook_failed" not in tool.gap_codes(tool.summary(dumps[0]))


@RANKS
def test_the_watchdog_names_the_function_of_slow_steps(tmp_path, ranks):
    source = """
        def save_checkpoint():
            time.sleep(0.6)
        for step in range(1, 101):
            train(); time.sleep(0.01)
            if step % 20 == 0 and rank == int(os.environ.get("WORLD_SIZE", 1)) - 1: save_checkpoint()
    """
    folder, _ = finished(tmp_path, source, ranks=ranks)
    found = findings(folder)["periodic_slow_steps"]
    assert found["source"]["function"] == "save_checkpoint" and line_of(found["source"]) == "time.sleep(0.6)"
    assert found["evidence"]["period"] == 20 and found["evidence"].get("rank") == (1 if ranks == 2 else None)
    assert sorted(folder.iterdir()) == tool.dumps(folder)


def test_the_watchdog_tells_a_collection_from_the_line_after_it(tmp_path):
    source = """
        import gc
        heap = [[] for _ in range(3_000_000)]
        for step in range(1, 61):
            train(); time.sleep(0.005)
            if step == 40: gc.collect(); time.sleep(0.002)
    """
    found = findings(finished(tmp_path, source)[0])["slow_steps"]
    assert found["evidence"]["state"] == "gc" and "gc.freeze" in found["advice"]


def test_the_watchdog_does_not_blame_the_ordinary_work_after_a_short_stall(tmp_path):
    source = """
        def ordinary(): time.sleep(0.2)
        def stall(): time.sleep(0.24)
        for step in range(1, 21):
            ordinary(); train()
            if step == 15: stall()
    """
    assert findings(finished(tmp_path, source)[0])["slow_steps"]["source"] is None


def test_a_hang_names_the_rank_that_is_behind_and_each_ranks_last_collective(tmp_path):
    source = """
        def read_next_shard():
            time.sleep(1000)
        for step in itertools.count(1):
            if (step, rank) == (30, 1): read_next_shard()
            train()
    """
    with long_job.torch(tmp_path, source, "--on-slow", 100, ranks=2) as job:
        folder = job.written("stuck-step", ranks=2)
    found = findings(folder)["stuck_step"]
    assert (found["evidence"]["rank"], found["evidence"]["step"]) == (1, 30)
    assert found["source"]["function"] == "read_next_shard"
    waiting, behind = (row for row in tool.query(folder, "stuck") if row["runs_step"])
    assert waiting["collective"] == "all_reduce" and waiting["sequence"] == behind["sequence"] + 1


@RANKS
def test_on_slow_writes_the_slow_step_with_its_line(tmp_path, ranks):
    source = """
        for step in range(1, 61):
            if (step, rank) == (40, 0):
                time.sleep(1)
            train(); time.sleep(0.005)
    """
    folder = finished(tmp_path, source, "--on-slow", 50, ranks=ranks)[0] / "slow-step-40"
    assert len(tool.dumps(folder)) == ranks and line_of(findings(folder)["slow_steps"]["source"]) == "time.sleep(1)"


@RANKS
@pytest.mark.parametrize("flags", [(), ("--on-demand",)])
def test_the_first_nan_is_found_and_the_next_step_probed(tmp_path, ranks, flags):
    source = """
        for step in range(1, 41):
            train(torch.full((8, 16), torch.nan) if step == 25 else None); time.sleep(0.02)
    """
    folder, errors = finished(tmp_path, source, *flags, ranks=ranks)
    assert "first NaN in step 25" in errors
    found = findings(folder / "nan-step-26")
    assert set(found) == {"non_finite_loss", "non_finite_gradients"}
    assert found["non_finite_loss"]["evidence"]["step"] == 25 and "backward()" in line_of(
        found["non_finite_loss"]["source"]
    )


@pytest.mark.parametrize(("step", "flags"), [(2, ()), (25, ("--on-demand",))])
def test_a_nan_is_reported_though_the_program_stops_at_it(tmp_path, step, flags):
    source = f"""
        for _ in range({step} - 1): train()
        model(torch.full((8, 16), torch.nan)).sum().backward()
        raise ValueError("the loss is NaN")
    """
    assert findings(finished(tmp_path, source, *flags, status=1)[0])["non_finite_loss"]["evidence"]["step"] == step


def test_a_nan_is_charged_to_the_rank_that_had_it_first(tmp_path):
    source = "for step in range(1, 41): train(torch.full((8, 16), torch.nan) if (step, rank) == (25, 1) else None)"
    evidence = findings(finished(tmp_path, source, ranks=2)[0])["non_finite_loss"]["evidence"]
    assert (evidence["step"], evidence["rank"], evidence["ranks"]) == (25, 1, 1)


def test_a_nan_is_probed_while_a_slow_step_is_awaited(tmp_path):
    source = """
        for step in range(1, 91):
            time.sleep(1 if step % 20 == 0 else 0.01)
            train(torch.full((8, 16), torch.nan) if step == 66 else None)
    """
    folder = finished(tmp_path, source, "--on-demand", "--on-slow", 40)[0]
    assert "non_finite_gradients" in findings(folder / "nan-step-67")
    assert "not_traced" not in tool.gap_codes(tool.summary(folder / "slow-step-80"))


@pytest.mark.parametrize(("ending", "status"), [("os.kill(os.getpid(), 15)", 0), ("sys.exit(1)", 1), ("pass", 0)])
def test_the_dump_of_a_hang_outlasts_an_orderly_failure(tmp_path, ending, status):
    source = f"""
        import glob, signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        for _ in range(30): train()
        while not glob.glob(os.environ["TRACEGRAPH_OUTPUT"] + "/stuck-step/*.jsonl"): time.sleep(0.1)
        {ending}
    """
    folder = finished(tmp_path, source, "--on-slow", 100, status=status)[0]
    assert (folder / "stuck-step").exists() == (ending != "pass")


@pytest.mark.parametrize(
    ("failing", "ranks", "flags"), [(1, 1, ()), (5, 1, ()), (30, 1, ("--on-demand",)), (30, 2, ())]
)
def test_a_failed_allocation_says_what_was_live(tmp_path, failing, ranks, flags):
    source = f"""
        cache = torch.zeros(1 << 20)
        for step in range(1, 41):
            hidden = model(torch.randn(1000, 16))
            if (step, rank) == ({failing}, 0):
                torch.empty(1 << 46)
            hidden.sum().backward(); optimizer.step(); time.sleep(0.01)
    """
    folder, errors = finished(tmp_path, source, *flags, ranks=ranks, status=1)
    found = findings(folder)["out_of_memory"]
    assert line_of(found["source"]) == "torch.empty(1 << 46)"
    assert found["evidence"].items() >= {"requested_bytes": 4 << 46, "step": failing, "cause": "request"}.items()
    live = {(row["by"], row["name"]): row["bytes"] for row in tool.query(folder, "out-of-memory")}
    assert live["category", "parameter"] == 4 * (16 * 32 + 32 + 32 + 1) and live["holder", "cache"] == 4 << 20
    # The batch and the ReLU's output, which autograd keeps, and the result.
    assert live["category", "activation"] == live["holder", "hidden"] == 4 * 1000 * (16 + 32 + 1)
    if ranks == 1:
        bare = tool.execute([pytorch.python(), tmp_path / "train.py"], status=1).stderr
        assert bare[bare.index("Traceback") :] in errors


def test_a_leak_is_told_from_a_large_step(tmp_path):
    source = """
        import resource
        history = []
        for step in itertools.count(1):
            train()
            if step == 10:
                mapped = int(open("/proc/self/statm").read().split()[0]) * 4096
                resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 30), resource.RLIM_INFINITY))
            history.append(torch.empty(1 << 24))
    """
    found = findings(finished(tmp_path, source, status=1)[0])["out_of_memory"]
    assert found["evidence"]["cause"] == "growth" and '"history"' in found["message"]
