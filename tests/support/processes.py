"""Programs that are started, signalled and waited for by what they say, and not by the clock."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support import tool
from support.script import PLAIN

JOB = PLAIN.program("job")


def python(source):
    return [sys.executable, "-c", "import nvtx, os, signal, sys, time\n" + textwrap.dedent(source)]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def runs(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def children(pid):
    return [int(each) for file in Path(f"/proc/{pid}/task").glob("*/children") for each in file.read_text().split()]


def command_line(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


@contextlib.contextmanager
def started(*words, env=None, **options):
    """In a session of its own, which is killed afterwards."""

    def prepare():
        for number in (signal.SIGINT, signal.SIGQUIT):  # A shell ignores these in what it starts in the background.
            signal.signal(number, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command, variables = [str(word) for word in words], tool.environment(**(env or {}))
    with subprocess.Popen(
        command, env=variables, start_new_session=True, preexec_fn=prepare, **pipes | options
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
