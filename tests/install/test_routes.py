"""Each way of installing gives a command that captures, summarises and draws, away from the checkout."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import clients, pytorch, recordings, tool

CMAKE = Path(tool.configured("CMAKE_COMMAND"))
PLAIN_PATH = {"PATH": "/usr/bin:/bin", "PYTHONPATH": "", "LD_LIBRARY_PATH": ""}
LOOP = """
import tracegraph
print(tracegraph.__file__)
for _ in range(9):
    with tracegraph.span("step"):
        tracegraph.record_gradient("weight", 0.5)
"""
CLIENT = """
#include <tracegraph/probe.h>
int main(void) {
  const double norm = 0.5;
  for (int i = 0; i < 9; ++i) {
    nvtxRangePushA("step");
    tracegraph_record_gradient("weight", &norm);
    nvtxRangePop();
  }
}
"""


def use(prefix, work, program, **env):
    def tracegraph(*words):
        return tool.execute([prefix / "bin" / "tracegraph", *words], env=PLAIN_PATH | env, cwd=work)

    printed = tracegraph("run", "-o", "run", "--", *program).stdout
    assert "step 5 of 9" in tracegraph("summary", "run").stdout
    assert re.search(r"present +0.5 +weight", tracegraph("query", "run", "--kind", "gradients").stdout)
    tracegraph("view", "run", "--output", "viewer.html")
    assert "<script" in (work / "viewer.html").read_text()
    assert str(prefix / "lib" / "libtracegraph_inject.so") in tracegraph("doctor").stdout
    return printed


def assert_stands_alone(prefix):
    """Nothing leads back to where it was built, and only the C library comes from the system."""
    for binary in (prefix / "bin/tracegraph", prefix / "lib/libtracegraph_inject.so", prefix / "lib/tracegraph-check"):
        assert bytes(tool.BUILD / "lib") not in binary.read_bytes()
        headers = tool.execute([tool.configured("CMAKE_OBJDUMP"), "-p", binary]).stdout
        assert re.findall(r"R(?:UN)?PATH +(.*)", headers) in ([], ["$ORIGIN/../lib/tracegraph"])
        for name, path in re.findall(r"(\S+) => (.+)", tool.execute(["ldd", binary], env=PLAIN_PATH).stdout):
            assert path.startswith(str(prefix)) or re.match(r"lib(c|m|dl|rt|pthread)\.so", name), (name, path)
    notices = (prefix / "share/doc/tracegraph/third-party-notices.txt").read_text()
    packages = " ".join(re.findall(r"^=+\n(.+)\n=+$", notices, re.M))
    assert all(re.search(name, packages) for name in ("abs(ei)?l", "cli11", "simdjson", "spdlog", "sqlite", "zstd"))
    assert "Apache License" in notices


def use_from_a_notebook_and_an_agent(prefix, work):
    """Jupyter, pandas and mcp come from the tests' own environment, and tracegraph from `prefix` alone."""
    (packages,) = prefix.glob("lib/python3*/site-packages")
    cells = [
        "import time, tracegraph; tracegraph.__file__",
        "%%tracegraph cell\nfor _ in range(3):\n    with tracegraph.span('<b>nap</b>'): time.sleep(0.02)",
        "frame = cell.query('spans').to_pandas(); (type(frame).__name__, int(frame['count'].sum()))",
        "cell",
    ]
    file, summary, frame, viewer = clients.notebook(cells, work, packages)
    assert str(packages) in file["text/plain"] and "&lt;b&gt;nap" in summary["text/html"]
    assert frame["text/plain"] == "('DataFrame', 3)" and viewer["text/html"].startswith("<iframe")

    async def conversation(_, call):
        path = recordings.export("mnist-before").name
        top = (await call("summary", path=path))["findings"][0]
        idle = (await call("query", path=path, kind="idle", limit=1))["rows"][0]
        forecast = await call("whatif", path=path, fix=[top["id"]])
        assert "Data loading" in top["message"] and idle["path"].startswith(top["path"])
        assert forecast["gain_ns"] == pytest.approx(top["gain_ns"], rel=0.01)
        assert (await call("summary", path=str(work / "run")))["error"]["code"] == "outside_folders"

    clients.agent(prefix / "bin" / "tracegraph", [recordings.export("mnist-before").parent], conversation)


@pytest.fixture
def moved(tmp_path):
    tool.execute([CMAKE, "--install", tool.BUILD, "--prefix", tmp_path / "first"])
    return (tmp_path / "first").rename(tmp_path / "moved here")


def test_a_moved_prefix_serves_find_package(moved, tmp_path):
    assert_stands_alone(moved)
    (tmp_path / "train.c").write_text(CLIENT)
    lines = (tool.ROOT / "docs" / "installing.md").read_text().split("```cmake\n")[1].split("```")[0]
    head = "cmake_minimum_required(VERSION 3.22)\nproject(client C)\nadd_executable(train train.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(head + lines)
    tool.execute([CMAKE, "-G", "Ninja", "-B", "client", f"-DCMAKE_PREFIX_PATH={moved}"], cwd=tmp_path)
    tool.execute([CMAKE, "--build", "client"], cwd=tmp_path)
    use(moved, tmp_path, ["client/train"])


def test_a_moved_prefix_hooks_pytorch(moved, tmp_path):
    script = [pytorch.python(), pytorch.SCRIPTS / "transformer.py"]
    tool.execute([moved / "bin/tracegraph", "run", "--torch", "-o", tmp_path / "run", "--", *script], env=PLAIN_PATH)
    assert "head.weight" in tool.by("key", tool.query(tmp_path / "run", "gradients"))


def test_the_archive(tmp_path):
    tool.execute([CMAKE.with_name("cpack"), "--config", tool.BUILD / "CPackConfig.cmake"], cwd=tmp_path)
    (archive,) = tmp_path.glob("tracegraph-*.tar.gz")
    tool.execute(["tar", "--extract", "--one-top-level=unpacked", "--file", archive], cwd=tmp_path)
    (prefix,) = (tmp_path / "unpacked").iterdir()
    assert_stands_alone(prefix)
    assert use(prefix, tmp_path, [sys.executable, "-c", LOOP], PYTHONPATH=prefix / "lib/python").startswith(str(prefix))


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_pip(route, tmp_path):
    # With other libraries than the system's, ccache cannot serve this build, and it would take minutes.
    tool.require(not (tool.DEPS / "conda").exists() or os.environ.get("TEST_PIP"), "TEST_PIP=1, to build again")
    source, prefix = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(tool.ROOT, source, ignore=shutil.ignore_patterns("build*", ".*cache", ".git", "__pycache__"))
    for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
        tool.execute(["git", *words], cwd=source)
    tool.execute([sys.executable, "-m", "venv", prefix])
    python, what = prefix / "bin" / "python", f"git+{source.as_uri()}"
    if route == "wheel":
        tool.execute([python, "-m", "pip", "wheel", "--no-deps", source], cwd=tmp_path, timeout=1800)
        (what,) = tmp_path.glob("tracegraph-*-py3-none-linux_*.whl")
    tool.execute([python, "-m", "pip", "install", what], cwd=tmp_path, timeout=1800)
    shutil.rmtree(source)

    assert_stands_alone(prefix)
    assert "site-packages" in use(prefix, tmp_path, [python, "-c", LOOP])
    if route == "wheel":
        use_from_a_notebook_and_an_agent(prefix, tmp_path)
    tool.execute([python, "-m", "pip", "uninstall", "--yes", "tracegraph"])
    assert not [path for path in prefix.rglob("*") if "tracegraph" in str(path.relative_to(prefix)) and path.is_file()]
