"""The program's descriptors are its own, whatever it closes and opens."""

import pytest

from support import tool
from support.processes import JOB
from support.script import PLAIN


def test_a_program_that_closes_every_descriptor_while_the_dump_is_written(tmp_path):
    tool.tracegraph("run", "-o", "out", "--update", 2, "--", JOB, "closes-descriptors", 3, cwd=tmp_path)
    assert (tmp_path / "data.csv").read_text() == "row\n" * 300
    assert tool.summary(tmp_path / "out")["totals"]["spans"] == 50_001


def test_a_program_that_writes_to_descriptors_it_has_closed(tmp_path):
    tool.tracegraph("run", "-o", tmp_path, "--", JOB, "writes-to-closed", 12)
    assert tool.summary(tmp_path)["totals"]["spans"] == 20_001


@pytest.mark.parametrize("launcher", ["run", "variables", "preload"])
@pytest.mark.parametrize("habit", ["writes-data 8 2>&-", "closes-stderr 8"])
def test_a_file_that_has_taken_standard_errors_number_gets_no_message(launcher, habit, tmp_path):
    prefix = {
        "run": f"{tool.COMMAND} run --",
        "variables": f"NVTX_INJECTION64_PATH={tool.LIBRARY}",
        "preload": f"LD_PRELOAD={tool.LIBRARY}",
    }
    result = tool.execute(
        ["sh", "-c", f"{prefix[launcher]} {JOB} {habit}"], env={"TRACEGRAPH_OUTPUT": "out"}, cwd=tmp_path
    )
    assert (tmp_path / "logits.csv").read_text() == "row\n" * 8
    assert tool.summary(tmp_path / "out")["updates"]["count"] == 8
    if launcher == "run" and "2>&-" not in habit:
        assert "the dump has NVTX ranges only" in result.stderr


@pytest.mark.parametrize("redirection", ["2>train.log", ">all.txt 2>&1", "2>&1 | cat >piped.txt"])
def test_standard_error_may_be_a_file(redirection, tmp_path):
    PLAIN.run(["sh", "-c", f"cd {tmp_path}; {tool.DEMO} 6 {redirection}"], tmp_path / "out")
    (file,) = tmp_path.glob("*.*")
    assert "tracegraph: wrote " in file.read_text()
