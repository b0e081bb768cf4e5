"""Every output file is written whole or not at all, and never over an input."""

import shutil
import signal

import pytest

from support import processes, tool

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


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mode", [0o600, 0o775])
def test_a_rewritten_file_keeps_its_mode(writer, mode, work):
    (out := work / "out.jsonl").touch()
    out.chmod(mode)
    tool.tracegraph(*writer.split(), out, cwd=work)
    assert out.stat().st_size > 0 and out.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(("path", "descriptor"), [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7)])
@pytest.mark.parametrize(("redirection", "kept"), [(">>", "earlier\n"), (">", "")])
def test_a_descriptors_path_adds_to_what_the_shell_writes_there(path, descriptor, redirection, kept, work):
    (work / "log").write_text("earlier\n")
    commands = f"echo before >&{descriptor}; {tool.COMMAND} report run --markdown {path}; echo after >&{descriptor}"
    tool.execute(["sh", "-c", f"({commands}) {descriptor}{redirection}log"], cwd=work)
    assert (work / "log").read_text() == f"{kept}before\n{tool.tracegraph('report', 'run', cwd=work).stdout}after\n"


@pytest.mark.parametrize(
    "command",
    [
        "report run --markdown x -o x",
        "report run --json x --markdown ./run/../x",
        "report run --json x --markdown link",
        "report run --bundle x --markdown x/report.md",
        "report run --markdown out --format text >>out",
        "check run --update-baseline --baseline x -o x",
    ],
)
def test_no_output_lands_on_another(command, work):
    (work / "link").symlink_to("x")
    (work / "out").touch()
    before = contents(work)
    tool.execute(["sh", "-c", f"{tool.COMMAND} {command}"], cwd=work, status=2)
    assert contents(work) == before


@pytest.mark.parametrize("writer", [writer for writer in WRITERS if not writer.startswith("check")])
def test_nor_on_another_run_of_the_input_or_a_file_of_a_bundle(writer, work):
    for name in ("run-001", "run-002"):
        shutil.copytree(work / "run", work / "set" / name)
    tool.tracegraph("report", "run", "--bundle", "bundle", cwd=work)
    before = contents(work)
    for source, target in (("set", tool.dumps(work / "set" / "run-002")[0]), ("bundle", "bundle/packet.json")):
        words = writer.replace("run", source).split()
        assert "is an input" in tool.tracegraph(*words, target, cwd=work, status=2).stderr
    assert contents(work) == before


def test_a_report_inside_the_input_can_be_written_again(work):
    for _ in range(2):
        tool.tracegraph("report", "run", "--markdown", "run/report.md", cwd=work)
    assert (work / "run" / "report.md").read_text() == tool.tracegraph("report", "run", cwd=work).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_while_unpacking_leaves_nothing(number, tmp_path):
    with processes.started(tool.COMMAND, "summary", "-", env={"TMPDIR": tmp_path}) as command:
        command.stdin.write("SQLite format 3\0" + "x" * (64 << 20))
        command.stdin.flush()
        processes.until(lambda: list(tmp_path.glob("*/export.sqlite")))
        command.send_signal(number)
        assert command.wait() == -number and not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", ["view run --output", "report run --bundle"])
def test_an_interrupt_while_writing_leaves_nothing(writer, work):
    """The preloaded fdatasync interrupts the command just before it would rename its first file."""
    (work / "interrupt.c").write_text("#include <signal.h>\nint fdatasync(int file) { return raise(SIGTERM); }")
    tool.execute(
        [tool.configured("CMAKE_C_COMPILER"), "-shared", "-fPIC", "interrupt.c", "-o", "interrupt.so"], cwd=work
    )
    before = set(work.rglob("*"))
    tool.tracegraph(*writer.split(), "out", cwd=work, env={"LD_PRELOAD": work / "interrupt.so"}, status=-signal.SIGTERM)
    assert set(work.rglob("*")) == before
