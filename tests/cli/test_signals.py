"""A program under `run` gets the signals that it would get alone, and `run` ends as the program does."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from support import processes, tool

# Takes signals in the order of their numbers, so one sent twice would show before the closing SIGRTMAX does.
# Real-time signals queue, so that no repeat of those can merge with the first.
COUNTS = """
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print("ready", flush=True)
    while (number := signal.sigwaitinfo(signal.valid_signals()).si_signo) != signal.SIGRTMAX:
        print(number, flush=True)
"""
STEPS_UNTIL_INTERRUPTED = """
    signal.signal(signal.SIGINT, {handler})
    for step in range(100_000):
        with nvtx.annotate("step"): time.sleep(0.002)
        if step == 8: os.write(os.open("began", os.O_WRONLY | os.O_CREAT | os.O_APPEND), b"x")
"""
ENDING = ["HUP", "INT", "QUIT", "ABRT", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM", "XCPU", "XFSZ", "PWR", "RTMIN"]


def received(tmp_path, send, program=COUNTS):
    with processes.started(tool.COMMAND, "run", "-o", tmp_path, "--", *processes.python(program)) as run:
        assert run.stdout.readline() == "ready\n"
        numbers = []
        for _ in send(run.pid):
            numbers.append(int(run.stdout.readline()))
        run.send_signal(signal.SIGRTMAX)
        return numbers + [int(line) for line in run.stdout]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_every_signal_arrives_once(kill, tmp_path):
    numbers = [signal.Signals[f"SIG{name}"] for name in ENDING]
    assert received(tmp_path, lambda pid: (kill(pid, number) for number in numbers)) == numbers


def test_one_to_the_group_does_not_hide_the_next_to_run_alone(tmp_path):
    def send(pid):
        yield os.killpg(pid, signal.SIGRTMIN)
        os.kill(pid, signal.SIGRTMIN + 1)  # Once this has come through, `run` has dealt with the first.
        yield
        yield os.kill(pid, signal.SIGRTMIN)

    assert received(tmp_path, send) == [signal.SIGRTMIN, signal.SIGRTMIN + 1, signal.SIGRTMIN]


def test_a_scheduler_that_signals_each_process(tmp_path):
    def send(pid):
        for each in [*processes.children(pid), pid]:
            os.kill(each, signal.SIGRTMIN)
        yield

    assert received(tmp_path, send) == [signal.SIGRTMIN]


def test_a_program_that_has_left_the_group_still_gets_it(tmp_path):
    assert received(tmp_path, lambda pid: [os.killpg(pid, signal.SIGTERM)], "\n    os.setpgid(0, 0)" + COUNTS) == [15]


def test_only_run_itself_goes_by_our_name(tmp_path):
    """`pkill tracegraph` must not reach the witness, or the signal would be taken as delivered."""
    with processes.started(tool.COMMAND, "run", "-o", tmp_path, "--", "sleep", "60") as run:

        def names():
            files = [Path(f"/proc/{pid}/{name}") for pid in processes.children(run.pid) for name in ("comm", "cmdline")]
            return [file.read_text().strip("\0\n") for file in files]

        processes.until(lambda: sorted(names()) == ["signal-witness", "sleep", "sleep\x0060", "witness: sleep 60"])


@pytest.mark.parametrize("name", ["INT", "TERM", "SEGV", "KILL"])
def test_run_dies_of_the_programs_signal_after_the_summary(name, tmp_path):
    script = f"{tool.DEMO} 7; ulimit -c 0; kill -{name} $$"
    with processes.started(
        tool.COMMAND, "run", "-o", tmp_path, "--", "sh", "-c", script, env={"TMPDIR": tmp_path}
    ) as run:
        assert "step 5 of 7" in run.communicate()[1]
    assert run.returncode == -signal.Signals[f"SIG{name}"]
    assert list(tmp_path.iterdir()) == tool.dumps(tmp_path)


def interrupted(tmp_path, *words):
    """Returns the status after Ctrl-C, and how many times the program had begun."""
    with processes.started(*words, cwd=tmp_path) as process:
        processes.until(lambda: (tmp_path / "began").exists() and (tmp_path / "began").read_text())
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=60)
    return process.returncode, len((tmp_path / "began").read_text())


def test_ctrl_c_stops_a_shell_loop(tmp_path):
    program = shlex.join(processes.python(STEPS_UNTIL_INTERRUPTED.format(handler="signal.SIG_DFL")))
    loop = f"for i in 1 2 3; do {tool.COMMAND} run -o run$i -- {program}; done"
    assert interrupted(tmp_path, "bash", "-c", loop) == (-signal.SIGINT, 1)


@pytest.mark.parametrize(("command", "status"), [("run", 0), ("repeat", -signal.SIGINT), ("ab", -signal.SIGINT)])
def test_ctrl_c_that_the_program_takes_well_stops_a_series(command, status, tmp_path):
    program = processes.python(STEPS_UNTIL_INTERRUPTED.format(handler="lambda *_: sys.exit(0)"))
    words = {
        "run": ["run", "--", *program],
        "repeat": ["run", "--repeat", 3, "--", *program],
        "ab": ["ab", *["exec " + shlex.join(program)] * 2],
    }
    assert interrupted(tmp_path, tool.COMMAND, *words[command]) == (status, 1)
