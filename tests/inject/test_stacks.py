"""The Python sampler, and the stacks of native programs."""

import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from support import pytorch, standin_gpu, tool

STEPS = """
import gc, json, os, sys, threading, time, tracegraph
{}
for number in range(1, 9):
    with tracegraph.span("step"):
        slow()
{}
"""


def run_python(folder, slow, *flags, after=""):
    (folder / "loop.py").write_text(STEPS.format(textwrap.dedent(slow), after))
    command = ["run", *flags, "-o", folder / "run", "--", sys.executable, folder / "loop.py"]
    return tool.tracegraph(*command, env={"PYTHONPATH": pytorch.PACKAGE})


def line_of(path, text):
    (number,) = (i for i, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number


SLOW = {
    "sleeping": "def slow():\n    time.sleep(0.15)  # here",
    "running": "def slow():\n    sum(range(10_000_000))  # here, without releasing the GIL",
    "io": "def slow():\n    read, write = os.pipe(); threading.Timer(0.15, os.write, (write, b'x')).start()\n"
    "    os.read(read, 1)  # here",
    "waiting": "def slow():\n    threading.Event().wait(0.15)  # here",
    "gc": "kept = [[] for _ in range(2_000_000)]\ndef slow():\n    gc.collect()  # here",
}


@pytest.mark.parametrize("state", SLOW)
def test_the_line_and_its_state(state, tmp_path):
    run_python(tmp_path, SLOW[state])
    row = tool.query(tmp_path / "run", "sources")[0]
    assert (row["line"], row["function"], row["state"]) == (line_of(tmp_path / "loop.py", "# here"), "slow", state)
    first = tool.query(tmp_path / "run", "findings")[0]
    assert first["source"] == {key: row[key] for key in ("file", "line", "function")}
    assert first["evidence"]["state"] == state and "# here" not in tool.dumps(tmp_path / "run")[0].read_text()


def test_a_long_operator_is_not_charged_to_the_function_that_is_called_next(tmp_path):
    run_python(tmp_path, "seen = [0] * 20_000_000\ndef log(): pass\ndef slow():\n    1 in seen; log()")
    assert tool.query(tmp_path / "run", "sources")[0]["function"] == "slow"


def test_a_short_span_is_not_charged_with_its_neighbours_lines(tmp_path):
    slow = """
    def spin(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end: pass
    def slow():
        for _ in range(60):
            with tracegraph.span("short"):
                end = time.perf_counter() + 0.004
                while time.perf_counter() < end: pass  # here
            with tracegraph.span("long"): spin(0.013)
    """
    run_python(tmp_path, slow)
    first = tool.query(tmp_path / "run", "sources", "--select", "short", "--sort", "host_ns")[0]
    assert first["line"] == line_of(tmp_path / "loop.py", "# here")


def test_a_span_on_a_worker_thread_can_be_selected(tmp_path):
    slow = """
    def load():
        with tracegraph.span("load"): time.sleep(0.15)  # here
    def slow():
        worker = threading.Thread(target=load); worker.start(); worker.join()
    """
    run_python(tmp_path, slow)
    first = tool.query(tmp_path / "run", "sources", "--select", "load", "--sort", "host_ns")[0]
    assert first["line"] == line_of(tmp_path / "loop.py", "# here")


def test_the_interpreter_is_left_as_it_was_also_in_a_child(tmp_path):
    slow = """
    sys.setswitchinterval(0.002)
    def unchanged(): return abs(sys.getswitchinterval() - 0.002) < 1e-9 and not gc.callbacks and gc.isenabled()
    def slow():
        time.sleep(0.03)
        if (child := os.fork()) == 0:
            os._exit(0 if unchanged() else 1)
        assert os.waitpid(child, 0)[1] == 0
    """
    run_python(tmp_path, slow, after="while not unchanged(): time.sleep(0.01)")


@pytest.mark.parametrize("step", ["8", "9"])
def test_a_program_may_end_while_it_is_sampled(step, tmp_path):
    (tmp_path / "loop.py").write_text(STEPS.format("def slow(): pass", "print('ended')"))
    variables = {"PYTHONPATH": pytorch.PACKAGE, "NVTX_INJECTION64_PATH": tool.LIBRARY, "TRACEGRAPH_UPDATE": step}
    for _ in range(10):
        result = tool.execute([sys.executable, "loop.py"], env=variables, cwd=tmp_path)
        assert result.stdout == "ended\n"


def test_no_stacks(tmp_path):
    run_python(tmp_path, "def slow(): time.sleep(0.02)", "--no-stacks")
    assert not tool.records(tmp_path / "run", "probe")


def test_the_demo_names_the_lines_of_its_ranges(tmp_path):
    tool.tracegraph("run", "-o", tmp_path, "--", tool.DEMO, 8)
    sources = {row["path"]: row["source"] for row in tool.query(tmp_path, "spans")}
    lines = (tool.ROOT / "scripts" / "programs" / "train.cc").read_text().splitlines()
    for path, function in (("step/forward/hidden_layer", "Forward"), ("step/backward/hidden_layer", "Backward")):
        source = sources[path]
        assert source["file"].endswith("train.cc") and source["function"] == function
        assert '"hidden_layer"' in lines[source["line"] - 1]


def test_launches_and_copies_name_their_lines(tmp_path):
    demo = tool.BUILD / "tests" / "plain" / "tracegraph-demo"
    tool.require(demo.exists(), "nvcc")
    tool.tracegraph("run", "-o", tmp_path, "--", demo, 8, env=standin_gpu.variables(1))
    lines = (tool.ROOT / "scripts" / "programs" / "cuda_backend.cu").read_text().splitlines()
    kernels = tool.query(tmp_path, "kernel-runs")
    assert kernels and all(f"{row['short_name']}<<<" in lines[row["source"]["line"] - 1] for row in kernels)
    own = [row for row in tool.query(tmp_path, "sources") if row["file"].endswith("cuda_backend.cu")]
    assert any("cudaMemcpy" in lines[row["line"] - 1] for row in own)


NATIVE = """
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>
__attribute__((noinline)) void begin(const char* name) { nvtxRangePushA(name); __asm__(""); }
__attribute__((noinline)) void load(void) {
  begin("load");
  usleep(2000); nvtxRangePop();
}
int main(void) {
  for (int i = 0; i < 8; ++i) { begin("step"); load(); nvtxRangePop(); }
}
"""


def native_source(folder, *flags, rebuilt=False):
    source, program = folder / "a b.c", folder / "program"
    headers = Path(tool.configured("TRACEGRAPH_NVTX_HEADERS")).parent
    build = [shutil.which("cc"), source, "-I", headers, "-o", program, "-Wl,--build-id", "-ldl", *flags]
    source.write_text(NATIVE)
    tool.execute(build)
    tool.tracegraph("run", "-o", folder / "run", "--", program)
    if rebuilt:
        source.write_text("\n" + NATIVE.replace("2000", "3000"))
        tool.execute(build)
    gaps = tool.gap_codes(tool.summary(folder / "run")) & {"no_debug_info", "binary_changed"}
    return tool.by("name", tool.query(folder / "run", "spans"))["load"]["source"], gaps


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-no-pie"]])
def test_a_helper_that_opens_all_ranges_is_passed_over(flags, tmp_path):
    assert native_source(tmp_path, "-g", *flags) == (
        {"file": str(tmp_path / "a b.c"), "line": 6, "function": "load"},
        set(),
    )


def test_without_debug_information_there_is_the_function_and_a_gap(tmp_path):
    assert native_source(tmp_path) == (
        {"file": str(tmp_path / "program"), "line": None, "function": "load"},
        {"no_debug_info"},
    )


def test_a_binary_that_was_built_again_is_not_believed(tmp_path):
    assert native_source(tmp_path, "-g", rebuilt=True) == (None, {"binary_changed"})


def test_time_in_the_hooks_is_a_span_among_the_programs_own(tmp_path):
    slow = """
    def slow():
        with tracegraph.span("work"):
            time.sleep(0.01); tracegraph._nvtx.client().send("overhead", duration_ns=5_000_000)
            time.sleep(0.01); tracegraph._nvtx.client().send("overhead", duration_ns=2_000_000)
    """
    run_python(tmp_path, slow)
    own = tool.by("path", tool.query(tmp_path / "run", "spans"))["step/work/[tracegraph]"]
    assert (own["count"], own["total_ns"]) == (2, 7_000_000)
