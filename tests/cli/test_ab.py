"""`ab` and `run --repeat`, on a real program."""

import shlex
import sys

import pytest

from support import pytorch, tool

PROGRAM = """
import sys, time, tracegraph
open(sys.argv[2], "a").write(sys.argv[1] + " ")
print("the program's own output")
for _ in range(int(sys.argv[3])):
    with tracegraph.span("step"):
        for name, seconds in {"load": 0.002, "compute": float(sys.argv[1]), "save": 0.002}.items():
            with tracegraph.span(name):
                time.sleep(seconds)
"""
ENV = {"PYTHONPATH": pytorch.PACKAGE}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    words = [sys.executable, str(tmp_path / "program.py")]
    return lambda seconds, steps=8: shlex.join([*words, str(seconds), str(tmp_path / "order"), str(steps)])


def test_the_span_made_slower_is_the_top_contribution(command, tmp_path):
    flags = ("--runs", 4, "--stop-after", 8, "--fail-on-regression", "-o", tmp_path / "ab")
    output = tool.document("ab", *flags, command(0.001, 10**9), command(0.1, 10**9), env=ENV, status=1)
    assert (output["verdict"], output["basis"], output["candidate"]["runs"]) == ("regressed", "runs", 4)
    assert output["contributions"][0]["path"] == "step/compute"
    assert (tmp_path / "order").read_text().split() == ["0.001", "0.1", "0.1", "0.001"] * 2
    assert tool.document("compare", tmp_path / "ab" / "baseline", tmp_path / "ab" / "candidate") == output


def test_progress_and_a_command_that_fails(command, tmp_path):
    result = tool.tracegraph("ab", "-o", tmp_path / "ab", command(0), "echo no $((6 * 7)); exit 9", env=ENV, status=3)
    assert all(text in result.stderr for text in ("[2/10] candidate, run 1", "status 9", "no 42")) and not result.stdout
    assert "own output" in (tmp_path / "ab" / "logs" / "baseline-1.log").read_text()
    assert tool.error("ab", "-o", tmp_path / "ab", "true", "true", status=2)["code"] == "folder_in_use"


def test_repeat_makes_a_set_and_force_replaces_all_of_it(command, tmp_path):
    def repeat(count, *flags, program=None, **options):
        words = ("--repeat", count, "-o", tmp_path / "set", *flags, "--", *shlex.split(program or command(0)))
        tool.tracegraph("run", *words, env=ENV, **options)
        return [path.parent.name for path in sorted((tmp_path / "set").glob("*/*.jsonl"))]

    three = ["run-001", "run-002", "run-003"]
    assert repeat(3) == repeat(2, status=2) == repeat(2, "--force", program="false", status=1) == three
    assert "several_runs" in tool.gap_codes(tool.summary(tmp_path / "set"))
    assert repeat(2, "--force") == three[:2]
