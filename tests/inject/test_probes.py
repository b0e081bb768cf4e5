"""`probe.h` and the Python package, from the call to the query."""

import json
import shutil
import sys

import pytest

from support import pytorch, tool

PYTHON = """
import tracegraph as t
captured = 0
t.tag("revision", "abc")
for number in range(1, 9):
    with t.span("step"):
        captured += t.capturing()
        t.record_parameter('we"ight\\n', (2, 3), "float32", bytes=24)
        t.record_tensor('we"ight\\n', (2, 3), "float32", device="cuda:1", category="parameter",
                        id=1, storage=1, bytes=24, storage_bytes=24)
        t.record_alloc(1, 24, device="cuda:1", category="parameter", existing=True)
        t.record_allocator("cuda:1", 1 << 30, 1 << 20)
        with t.span("net", phase="forward"):
            t.record_alloc(2, 1 << 20, device="cuda:1")
            t.record_tensor("slice", (2,), "float32", id=2, storage=2, bytes=8, storage_bytes=1 << 20, held=True)
            t.record_operation("scale", [1], [2], 700)
            t.record_statistics(2, min=-1.5, max=2, mean=0.25, nans=1)
            t.record_operation("sum", [2], [3])
        t.record_free(2, 1 << 20, device="cuda:1")
        t.record_free(3, 100, device="cuda:1")
        t.record_alloc(10 + number, 4096, device="cuda:1", category="cache")
        for key, norm in {"fine": 2.5, "flat": 0, "wild": float("inf"), "lost": None}.items():
            t.record_gradient(key, norm)
t.tag("ended", "yes")
print(captured)
"""
ENV = {"PYTHONPATH": pytorch.PACKAGE}
C = [tool.BUILD / "tests" / "plain" / "probes", "abc"]
PROGRAMS = pytest.mark.parametrize("program", [C, [sys.executable, "-c", PYTHON]], ids=["c", "python"])


def capture(folder, program, *flags):
    return int(tool.tracegraph("run", "-o", folder, *flags, "--", *program, env=ENV).stdout)


def check_model(path, *flags):
    rows = lambda kind, *fields: [tuple(row[field] for field in fields) for row in tool.query(path, kind, *flags)]  # noqa: E731
    assert rows("gradients", "key", "state", "norm") == [
        ("fine", "present", 2.5),
        ("flat", "zero", 0),
        ("lost", "missing", None),
        ("wild", "non_finite", None),
    ]
    assert rows("tensors", "name", "shape", "path", "mean", "nans") == [
        ('we"ight\n', [2, 3], "step", None, None),
        ("slice", [2], "step/net", 0.25, 1),
    ]
    assert rows("dataflow", "name", "phase", "inputs", "reads", "duration_ns") == [
        ("scale", "forward", [], ['we"ight\n'], 700),
        ("sum", "forward", [0], [], None),
    ]
    assert rows("heaviest", "name", "bytes") == [("slice", 1 << 20), ('we"ight\n', 24)]
    assert rows("parameters", "key", "trainable") == [('we"ight\n', True)]


@PROGRAMS
def test_every_probe_arrives(program, tmp_path):
    assert capture(tmp_path, program) == 1
    check_model(tmp_path)
    assert tool.records(tmp_path, "probe")
    summary = tool.summary(tmp_path)
    assert summary["provenance"]["tags"] == {"revision": "abc", "ended": "yes"}
    memory = summary["memory"]
    assert [memory[f"{field}_bytes"] for field in ("peak", "reserved", "outliving", "freed_older")] == [
        (1 << 20) + 24,
        1 << 30,
        4096,
        100,
    ]
    assert memory["live_at_peak"] == [
        {"category": "activation", "bytes": 1 << 20},
        {"category": "parameter", "bytes": 24},
    ]
    codes = {row["code"] for row in tool.query(tmp_path, "findings") if row["category"] in ("fault", "waste")}
    assert codes == {
        "non_finite_gradients",
        "missing_gradients",
        "zero_gradients",
        "view_holds_storage",
        "idle_reserve",
    }


@pytest.mark.parametrize("language", ["c", "python"])
def test_programs_that_hold_the_first_releases_probes_still_work(language, tmp_path):
    shutil.unpack_archive(tool.FIXTURES / "probes.tar.gz", tmp_path)
    program = [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, 'python')\n{PYTHON}\nassert not hasattr(t, 'open')",
    ]
    if language == "c":
        headers = ["-Iinclude", f"-I{tool.configured('TRACEGRAPH_NVTX_HEADERS')}/.."]
        source = tool.ROOT / "tests" / "clients" / "probes.c"
        tool.execute([tool.configured("CMAKE_C_COMPILER"), "-std=gnu11", *headers, source, "-ldl"], cwd=tmp_path)
        program = ["./a.out", "abc"]
    assert tool.tracegraph("run", "-o", "run", "--", *program, cwd=tmp_path).stdout == "1\n"
    check_model(tmp_path / "run")


@PROGRAMS
def test_with_no_tool_they_do_nothing(program, tmp_path):
    result = tool.execute(program, env=ENV, cwd=tmp_path)
    assert (result.stdout, result.stderr, list(tmp_path.iterdir())) == ("0\n", "", [])


@PROGRAMS
def test_they_travel_through_nsys_too(program, tmp_path):
    nsys = tool.require(tool.find_nsys(), "nsys")
    flags = ["--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite", "-o", tmp_path / "peer"]
    tool.execute([nsys, "profile", *flags, *program], env=ENV)
    check_model(tmp_path / "peer.sqlite", "--range", "step")


def test_by_variables_alone_and_under_sanitizers(flavour, tmp_path):
    flavour.run([flavour.program("probes"), "abc"], tmp_path)
    check_model(tmp_path)


def test_a_leak_takes_two_captured_updates(tmp_path):
    assert capture(tmp_path, C, "--updates", 2) == 2
    assert tool.by("code", tool.query(tmp_path, "findings"))["retained_memory"]["evidence"]["allocations"] == 1


def test_a_program_may_mark_its_updates_by_request(tmp_path):
    assert capture(tmp_path, [*C, "by request"]) == 1
    assert tool.summary(tmp_path)["updates"]["count"] == 8


@pytest.mark.parametrize(
    "text",
    [
        "tensor",
        "tensor {",
        "later_kind {}",
        "gradient {}",
        'alloc {"address":1,"bytes":-4}',
        'statistics {"id":99}',
        "phase []",
    ],
)
def test_a_probe_that_is_not_in_its_form_is_a_gap(text, tmp_path):
    capture(tmp_path, C)
    (dump,) = tool.dumps(tmp_path)
    lines = dump.read_text().splitlines()
    probe = next(record for record in map(json.loads, lines) if record["kind"] == "probe")
    dump.write_text("\n".join([lines[0], json.dumps(probe | {"text": text}), *lines[1:]]) + "\n")
    assert "unreadable_probes" in tool.gap_codes(tool.summary(tmp_path))
    check_model(tmp_path)


def test_names_stay_text_in_dot(tmp_path):
    name = 'a"];b\\N<i>&|`\x1b[2J\n'
    program = f"import tracegraph as t\nwith t.span('s'): t.record_operation({name!r}, [], [])"
    tool.tracegraph("run", "--whole", "-o", tmp_path, "--", sys.executable, "-c", program, env=ENV)
    dot = tool.tracegraph("export", tmp_path, "--to", "dot").stdout
    assert r'n0 [label="a\"];b\\N<i>&amp;|`\\x1b[2J\\x0a\ns"];' in dot


def test_the_demo_uses_them(tmp_path):
    tool.tracegraph("run", "-o", tmp_path, "--", tool.DEMO, 8)
    assert [row["state"] for row in tool.query(tmp_path, "gradients")] == ["present"] * 2
    assert [row["inputs"] for row in tool.query(tmp_path, "dataflow", "--select", "forward")] == [[], [0], [1]]
