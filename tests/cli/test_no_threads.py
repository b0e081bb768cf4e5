"""Where no thread can be started, everything is done on the one that there is."""

import os
import pty
import resource

import pytest

from support import tool


def no_threads():
    """A thread's stack is as large as this limit, and the address space has no room for one."""
    resource.setrlimit(resource.RLIMIT_STACK, (8 << 30, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


@pytest.mark.parametrize("flags", [[], ["--max-ranks", 1]])
def test_reading_on_a_terminal(flags, tmp_path):
    words = ["summary", tool.FIXTURES / "ranks", "--threads", 4, *flags]
    for rank in range(2, 5):
        text = tool.dumps(words[1])[0].read_text()
        (tmp_path / f"{rank}.tracegraph.jsonl").write_text(text.replace('"rank":0', f'"rank":{rank}', 1))
    words[1] = tmp_path
    leader, follower = pty.openpty()
    options = {"capture_output": False, "stdout": -1, "stderr": follower, "env": {"TERM": "xterm"}}
    assert tool.tracegraph(*words, preexec_fn=no_threads, **options).stdout == tool.tracegraph(*words).stdout
    os.close(leader)
    os.close(follower)


def test_capturing(tmp_path):
    assert "step 5 of 8" in tool.tracegraph("run", "-o", tmp_path, "--", tool.DEMO, 8, preexec_fn=no_threads).stderr
