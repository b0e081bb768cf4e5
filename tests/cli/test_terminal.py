"""What a person at a terminal meets: help, suggestions, colour, progress and pipes."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess

import pytest

from support import tool

DUMP = tool.FIXTURES / "device.tracegraph.jsonl"


def test_the_version_is_the_projects():
    version = re.search(r"project\(tracegraph VERSION (\S+)", (tool.ROOT / "CMakeLists.txt").read_text())[1]
    assert tool.tracegraph("--version").stdout == f"tracegraph {version}\n"


def test_every_commands_help_has_an_example():
    assert len(tool.commands()) == 17
    for command in tool.commands():
        assert re.search(rf"Examples?:\n  tracegraph {command}\b", tool.tracegraph(command, "--help").stdout), command


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["sumary", DUMP], "summary"),
        (["query", DUMP, "--kind", "kernel"], "kernels"),
        (["query", DUMP, "--kind", "critical_path"], "critical-path"),
        (["query", DUMP, "--kind", "api", "--sort", "totl_ns"], "total_ns"),
        (["summary", DUMP, "--udpate", "5"], "--update"),
        (["summary", DUMP, "--stpe", "5"], "--step"),
        (["summary", DUMP, "--json"], "--format json"),
    ],
)
def test_a_typo_gets_a_suggestion(words, meant):
    assert re.search(rf"did you mean \W?{meant}\b", tool.tracegraph(*words, status=2).stderr)


def test_what_resembles_nothing_gets_none():
    assert "did you mean" not in tool.tracegraph("xylophone", status=2).stderr


@contextlib.contextmanager
def on_a_terminal(*words, env=None):
    """Gives the process, and a function that reads what it shows, up to some bytes or to the end."""
    screen, device = pty.openpty()
    variables = tool.environment(**{"TERM": "xterm", "NO_COLOR": ""} | (env or {}))
    process = subprocess.Popen(
        [tool.COMMAND, *words], stdin=subprocess.PIPE, stdout=device, stderr=device, env=variables
    )
    os.close(device)

    def shown(until=None):
        text = b""
        with contextlib.suppress(OSError):
            while not (until and until in text) and select.select([screen], [], [], 60)[0]:
                text += os.read(screen, 4096)
        return text

    with process:
        yield process, shown
    os.close(screen)


@pytest.mark.parametrize("words", [["summary", DUMP], ["summary", "absent"]])
@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": 1}, False), ({"TERM": "dumb"}, False)])
def test_colour(words, env, coloured):
    with on_a_terminal(*words, env=env) as (_, shown):
        assert (b"\x1b[1" in shown()) == coloured
    piped = tool.tracegraph(*words, status=None)
    assert "\x1b" not in piped.stdout + piped.stderr


def test_slow_work_shows_progress_and_wipes_it():
    with on_a_terminal("summary", "-") as (process, shown):
        assert b"tracegraph: reading" in shown(until=b" s)")
        process.stdin.write(DUMP.read_bytes())
        process.stdin.close()
        assert shown().rsplit(b"\r\x1b[K", 1)[1].startswith(b"\x1b[1m2 steps")


@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
@pytest.mark.parametrize("words", [["summary", DUMP], ["export", DUMP, "--to", "chrome"], ["schema"], ["--help"]])
def test_a_closed_pipe_ends_quietly(words, disposition):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"capture_output": False, "stdout": writer, "stderr": subprocess.PIPE}
    result = tool.tracegraph(
        *words, status=None, preexec_fn=lambda: signal.signal(signal.SIGPIPE, disposition), **streams
    )
    os.close(writer)
    assert result.stderr == "" and result.returncode in (0, -signal.SIGPIPE)
