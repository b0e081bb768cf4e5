"""`--stop-after` ends the program, all of it and nothing else, and lets it save what it has."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import processes, pytorch, tool
from support.script import PLAIN

FOREVER = "\nwhile True:\n    with nvtx.annotate('step'): time.sleep(0.002)"

# The first SIGTERM asks for a checkpoint, and a second one to quit at once.
CHECKPOINTS = """
asked = []
signal.signal(signal.SIGTERM, lambda *_: os._exit(1) if asked else asked.append(1))
while not asked:
    with nvtx.annotate("step"): time.sleep(0.002)
time.sleep({seconds})
print("saved")
"""

# The loader fills its queue before the trainer has begun, and so is the first to count 10.
WITH_LOADER = """
import multiprocessing, nvtx, sys, time

def load(queue):
    while True:
        with nvtx.annotate("batch"): time.sleep(0.001)
        queue.put(0)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    queue = context.Queue(int(sys.argv[2]))
    context.Process(target=load, args=(queue,), daemon=True).start()
    while not queue.full(): time.sleep(0.01)
    time.sleep(0.5)
    for step in range(1, 100_000):
        with nvtx.annotate("step"): time.sleep(0.005)
        print(step)
"""


def stop_after(folder, count, *words, flags=(), **options):
    return tool.tracegraph(
        "run", "--stop-after", count, *flags, "-o", folder / "out", "--", *words, cwd=folder, **options
    )


def shell(source):
    return shlex.join(processes.python(source))


def test_it_waits_for_every_rank_and_ends_the_whole_tree(tmp_path):
    slow = FOREVER.replace("0.002", "0.05")
    # Ranks of a real job start together. This one waits until the slow one has begun.
    fast = "while not any(name.startswith('.pending') for name in os.listdir('out')): time.sleep(0.01)" + FOREVER
    ranks = [f"RANK={rank} WORLD_SIZE=2 {shell(text)}" for rank, text in enumerate([fast, slow])]
    stop_after(tmp_path, 30, "sh", "-c", f"{ranks[0]} & {ranks[1]}; touch went-on")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list((tmp_path / "out").iterdir())) == 2
    for dump in tool.dumps(tmp_path / "out"):
        summary = tool.summary(dump)
        assert summary["updates"]["count"] == 30 and "no_clean_exit" not in tool.gap_codes(summary)
        assert not processes.runs(summary["provenance"]["pid"])


def test_it_works_without_run(tmp_path):
    printing = "for step in range(1, 100_000):\n    with nvtx.annotate('step'): time.sleep(0.002)\n    print(step)"
    result = PLAIN.run(processes.python(printing), tmp_path, env={"PYTHONUNBUFFERED": ""}, stop_after=3)
    assert result.stdout.split()[:3] == ["1", "2", "3"]
    assert tool.records(tmp_path)[-1]["reason"] == "stop_after"
    assert tool.summary(tmp_path)["updates"]["selected"] == 3


def test_what_run_inherited_from_its_shell_is_left_alone(tmp_path):
    program = f"(setsid sleep 300 & echo $! >own); exec {shell(FOREVER)}"
    sidecar = "until [ -s own ]; do sleep 0.01; done; (sleep 300 & echo $! >orphan); exec sleep 300"
    script = f"""sh -c {shlex.quote(sidecar)} & echo $! >sidecar
        exec {tool.COMMAND} run --stop-after 200 -o out -- sh -c {shlex.quote(program)} 2> >(tee log >/dev/null)"""
    with processes.started("bash", "-c", script, cwd=tmp_path) as run:
        assert run.wait(60) == 0
        processes.until(lambda: "step 5 of 200" in (tmp_path / "log").read_text())
        pids = {
            name: processes.until(file.read_text) for name in ("own", "sidecar", "orphan") if (file := tmp_path / name)
        }
        assert {name: processes.runs(int(pid)) for name, pid in pids.items()} == {
            "own": False,
            "sidecar": True,
            "orphan": True,
        }


@pytest.mark.parametrize("habit", ["prints", "prints-to-cout"])
def test_the_buffers_of_c_and_cpp_are_not_lost(habit, tmp_path):
    """One of its threads is reading standard input, and holds that stream's lock for good."""
    words = [tool.COMMAND, "run", "--stop-after", 10, "-o", "out", "--", processes.JOB, habit, 100_000]
    with processes.started(*words, cwd=tmp_path) as run:
        assert run.stdout.read().splitlines()[:10] == [f"loss {step}" for step in range(1, 11)]
        assert run.wait() == 0
    assert (tmp_path / "metrics.csv").read_text().split()[:10] == [str(step) for step in range(1, 11)]


def test_pythons_buffers_are_not_lost_even_through_a_pipeline(tmp_path):
    source = """
        metrics = open("metrics.csv", "w")
        import gc; gc.freeze()
        for step in range(1, 100_000):
            with nvtx.annotate("step"): time.sleep(0.002)
            print(step); print(step, file=metrics)
    """
    result = stop_after(tmp_path, 10, "sh", "-c", f"{shell(source)} | sort -n", env={"PYTHONUNBUFFERED": ""})
    first_ten = [str(step) for step in range(1, 11)]
    assert result.stdout.split()[:10] == (tmp_path / "metrics.csv").read_text().split()[:10] == first_ten


def test_a_checkpoint_of_several_seconds_finishes(tmp_path):
    result = stop_after(tmp_path, 6, "sh", "-c", shell(CHECKPOINTS.format(seconds=7)) + " | cat")
    assert result.stdout == "saved\n" and "waiting up to 60.0 s" in result.stderr and "SIGKILL" not in result.stderr


def test_a_launcher_that_passes_the_signal_on_does_not_make_it_two(tmp_path):
    launcher = f"""
        import subprocess
        trainer = subprocess.Popen({processes.python(CHECKPOINTS.format(seconds=1.5))!r})
        signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), trainer.terminate()))
        trainer.wait()
    """
    assert stop_after(tmp_path, 6, *processes.python(launcher)).stdout == "saved\n"


@pytest.mark.parametrize("trap", ["trap : TERM", "trap 'echo cleaned >/dev/null' EXIT"])
def test_a_launcher_that_handles_the_signal_and_keeps_it(trap, tmp_path):
    script = f"{trap}; {shell(CHECKPOINTS.format(seconds=0))}; exit 0"
    assert stop_after(tmp_path, 6, "bash", "-c", script, flags=("--grace", 1000)).stdout == "saved\n"


def test_a_checkpoint_has_the_whole_grace_and_its_helpers(tmp_path):
    helped = "import subprocess\nhelper = subprocess.Popen(['sleep', '300'])" + CHECKPOINTS + "print(helper.poll())"
    script = f"{shell(helped.format(seconds=5))} & trap 'kill $!' TERM; wait; wait"
    assert stop_after(tmp_path, 6, "sh", "-c", script, flags=("--grace", 9)).stdout == "saved\nNone\n"


def test_a_checkpoint_that_fails_is_reported(tmp_path):
    result = stop_after(tmp_path, 6, *processes.python(CHECKPOINTS.format(seconds=0) + "sys.exit(5)"))
    assert "after SIGTERM the program ended with status 5" in result.stderr


def test_a_kill_at_the_end_of_the_grace_is_reported(tmp_path):
    result = stop_after(tmp_path, 6, *processes.python(CHECKPOINTS.format(seconds=300)), flags=("--grace", 0.5))
    assert result.stdout == "" and "with SIGKILL, 500 ms after SIGTERM" in result.stderr
    assert "step 5 of 6" in result.stderr


def test_torchruns_traceback_is_announced(tmp_path):
    (tmp_path / "train.py").write_text(
        "import torch\nweight = torch.ones(1, requires_grad=True)\noptimizer = torch.optim.SGD([weight], lr=0.1)\n"
        "while True: weight.sum().backward(); optimizer.step()"
    )
    torchrun = [pytorch.python(), "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--master-port", 0]
    result = stop_after(tmp_path, 8, *torchrun, "train.py", flags=("--torch",), timeout=600)
    assert result.stderr.index("SignalException") < result.stderr.index("traceback are expected")


@pytest.mark.parametrize(("start_method", "queue"), [("spawn", 32), ("forkserver", 32), ("spawn", 7)])
def test_a_loaders_ranges_neither_stop_the_job_nor_pass_for_a_rank(start_method, queue, tmp_path):
    """With a queue of 7 the loader never counts 10, and the trainer must not wait for it."""
    (tmp_path / "train.py").write_text(WITH_LOADER)
    flags = ("--device-wait", 1000)  # Waiting for a process would then time the test out.
    result = stop_after(tmp_path, 10, sys.executable, "train.py", start_method, queue, flags=flags)
    assert result.stdout.split()[:10] == [str(step) for step in range(1, 11)]
    summary = tool.summary(tmp_path / "out")
    assert (summary["updates"]["marker"], summary["updates"]["count"]) == ("step", 10)
    assert summary["provenance"]["processes"] == 1 and "loader_dumps" in tool.gap_codes(summary)


def test_ranks_that_the_program_spawns_do_stop_it(tmp_path):
    (tmp_path / "train.py").write_text(
        WITH_LOADER.replace('"batch"', '"step"').replace("time.sleep(0.5)", "time.sleep(300)")
    )
    assert "stopped after 10 steps" in stop_after(tmp_path, 10, sys.executable, "train.py", "spawn", 32).stderr


def pending(folder):
    return list(Path(folder).glob(".pending.*"))


def test_a_killed_runs_pending_file_holds_nobody_up(tmp_path):
    flags = ["--job", "same", "--device-wait", 1000]  # Waiting for it would time the test out.
    words = [tool.COMMAND, "run", *flags, "--stop-after", 10**6, "--update", 10**5, "-o", tmp_path / "out", "--"]
    with processes.started(*words, *processes.python(FOREVER), env={"TMPDIR": tmp_path}) as killed:
        processes.until(lambda: pending(tmp_path / "out"))
        os.killpg(killed.pid, signal.SIGKILL)
    stop_after(tmp_path, 6, *processes.python(FOREVER), flags=flags)
    assert not pending(tmp_path / "out")


def test_nor_does_one_from_another_host_or_an_earlier_release(tmp_path):
    (out := tmp_path / "out").mkdir()
    with subprocess.Popen(["true"]) as gone:
        gone.wait()
    (out / f".pending.same.rank1-{os.uname().nodename}-{gone.pid}").touch()
    (out / ".pending.same.rank0-elsewhere-1").touch()  # Of our own rank.
    (old := out / ".pending.same.rank2-elsewhere-2").touch()
    os.utime(old, (time.time() - 3600,) * 2)
    flags = ["--job", "same", "--device-wait", 1000]
    assert "stopped after 6" in stop_after(tmp_path, 6, *processes.python(FOREVER), flags=flags, env={"RANK": 0}).stderr
