"""Runs the manual's commands, and its example programs."""

import re
import shutil
import sys

import pytest
from workspace import Workspace, program, train_py

from support import cluster, pytorch, recordings, tool

PAGES = {path.stem: path.read_text() for path in [tool.ROOT / "README.md", *sorted((tool.ROOT / "docs").glob("*.md"))]}
IN_ORDER = ("ci", "tutorial")  # Each block of these pages builds on the one before, so they have their own tests.


def blocks(text, language="sh"):
    return [body for kind, body in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M) if kind == language]


BLOCKS = {
    f"{name}-{number}": block
    for name, text in PAGES.items()
    if name not in IN_ORDER
    for number, block in enumerate(blocks(text), 1)
}


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.mark.parametrize("commands", BLOCKS.values(), ids=BLOCKS)
def test_commands(commands, work, request):
    work.provide(commands)
    if "$SCHEDULER" in commands:
        request.addfinalizer((dask := cluster.start(PATH=work.env["PATH"])).close)
        work.env["SCHEDULER"] = dask.scheduler_address
    if "jq " in commands:
        tool.require(shutil.which("jq", path=work.env["PATH"]), "jq")
    if "nsys " in commands:
        program(work.bin / "nsys", f'exec {tool.require(tool.find_nsys(), "nsys")} "$@"')
        work.shell(f"nsys profile --trace=nvtx --sample=none --cpuctxsw=none -o report {tool.DEMO}")
    result = work.shell(commands)
    assert "error:" not in result.stderr


def test_the_recipe_for_ci_passes_and_then_catches_a_lost_gradient(work):
    once, always = blocks(PAGES["ci"])
    work.provide(always)
    work.shell(once)
    work.shell(always.replace("--runs 5", "--runs 2"))
    assert "Against the baseline" in (work.folder / "evidence" / "report.md").read_text()
    (work.folder / "train.py").write_text(train_py(cut=".detach()"))
    assert '+ gradient "0.weight" missing   <- lost gradient' in work.shell(always, status=1).stdout


def test_each_of_the_tutorials_fixes_removes_what_was_found(work):
    shutil.copy(tool.ROOT / "docs" / "tutorial" / "train.py", work.folder)
    commands = "".join(blocks(PAGES["tutorial"])).replace("--runs 3", "--runs 1")
    work.provide(commands)
    work.shell(commands)

    def found(run):
        return " ".join(row["message"] for row in tool.query(work.folder / run, "findings"))

    assert "accuracy (train.py:22)" in found("first") and "accuracy (" not in found("second")
    assert "__getitems__ (train.py:15)" in found("second") and "__getitems__" not in found("third")
    assert "saving a checkpoint" in found("third") and "checkpoint" not in found("fourth/candidate")


def test_each_way_of_loading_the_library_leaves_a_dump(work):
    work.shell(next(block for block in BLOCKS.values() if "LD_PRELOAD" in block))
    assert len(tool.dumps(work.folder)) == 3


def test_the_cpp_loop(tmp_path):
    (tmp_path / "train.cc").write_text(blocks(PAGES["capturing"], "cpp")[0])
    compiler, nvtx = tool.configured("CMAKE_CXX_COMPILER"), tool.configured("TRACEGRAPH_NVTX_HEADERS")
    tool.execute([compiler, f"-I{nvtx}/..", "train.cc", "-ldl"], cwd=tmp_path)
    tool.tracegraph("run", "-o", "run", "--", "./a.out", cwd=tmp_path)
    assert {row["path"] for row in tool.query(tmp_path / "run", "spans")} == {"step", "step/forward", "step/backward"}


@pytest.mark.parametrize(
    ("page", "program", "kind", "expected"),
    [
        ("capturing", "batches, state, train_step = range(9), 0, max\n{}", "spans", {"path": "step"}),
        (
            "probes",
            "import nvtx\nfor _ in range(9):\n  with nvtx.annotate('step'): exec({!r}, {{'gradient_norm': lambda: 2}})",
            "gradients",
            {"key": "layer.weight", "norm": 2},
        ),
    ],
)
def test_the_python_examples(page, program, kind, expected, tmp_path):
    text = program.format(blocks(PAGES[page], "python")[0])
    tool.tracegraph("run", "-o", tmp_path, "--", sys.executable, "-c", text, env={"PYTHONPATH": pytorch.PACKAGE})
    (row,) = tool.query(tmp_path, kind)
    assert row.items() >= expected.items()


def test_the_readmes_summary_is_what_is_printed(tmp_path):
    path = shutil.copy(recordings.path("kineto/rtx5080_pair/baseline_eager.json.gz"), tmp_path)
    printed = iter(tool.tracegraph("summary", path.rsplit("/")[-1], cwd=tmp_path).stdout.splitlines())
    assert not [line for line in blocks(PAGES["README"], "")[0].splitlines() if line not in printed]


def test_links_lead_somewhere():
    def anchors(text):
        return {
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        }

    for name, text in PAGES.items():
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = (tool.ROOT if name == "README" else tool.ROOT / "docs") / (file or f"{name}.md")
            assert target.exists() and (not anchor or anchor in anchors(target.read_text())), (name, file, anchor)
    assert not [name for name in PAGES if name != "README" and f"(docs/{name}.md)" not in PAGES["README"]]
