"""Every output file is written whole or not at all, and never over an input."""

import shutil

import pytest

from support import tool

# Each is followed by the file's name.
WRITERS = [
    "summary run --output",
    "query run --kind spans --output",
    "whatif run --scale step=0.5 --output",
    "compare run run --output",
    "check run --update-baseline --baseline",
    "report run --json",
    "report run --markdown",
    "view run --output",
    "export run --to chrome --output",
    "export run --to folded --output",
    "digest run --output",
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def work(tmp_path):
    shutil.copytree(tool.FIXTURES / "ranks", tmp_path / "run")
    return tmp_path


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failed_write_leaves_what_was_there(writer, work):
    def fails():
        before = contents(work)
        result = tool.tracegraph(*writer.split(), "out.jsonl", cwd=work, status=3, **tool.capped(file_bytes=40))
        assert "cannot write out.jsonl: File too large" in result.stderr and contents(work) == before

    fails()
    tool.tracegraph(*writer.split(), "out.jsonl", cwd=work)
    fails()


@pytest.mark.parametrize("writer", WRITERS)
def test_an_input_is_refused_under_any_name(writer, work):
    dump = tool.dumps(work / "run")[1]
    (work / "soft").symlink_to(dump)
    (work / "hard").hardlink_to(dump)
    before = contents(work)
    for name in (dump, f"run/../run/{dump.name}", "soft", "hard"):
        assert tool.tracegraph(*writer.split(), name, cwd=work, status=None).returncode in (2, 3)
    assert contents(work) == before


def test_standard_input_is_an_input_too(work):
    dump = tool.dumps(work / "run")[0]
    with dump.open() as stdin:
        assert tool.error("summary", "-", "--output", dump, stdin=stdin, status=2)["code"] == "output_is_input"


def test_a_full_device_is_an_error(work):
    assert "No space left" in tool.tracegraph("summary", work / "run", "--output", "/dev/full", status=3).stderr
