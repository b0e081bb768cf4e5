"""Real NVTX clients, with nothing faked, and each way of loading the library."""

import csv
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from support import tool
from support.script import PLAIN, Script


def counts(folder):
    return {row["path"]: row["count"] for row in tool.query(folder, "spans")}


def test_c_and_cpp_across_shared_objects_and_threads(flavour, tmp_path):
    flavour.run([flavour.program("modules")], tmp_path)
    assert {path: count for path, count in counts(tmp_path).items() if "work" not in path} == {
        "step": 1,
        "step/c outer": 1,
        "step/c outer/wide é世": 3,
        "step/parallel": 1,
        "step/parallel/handed over": 1,
    }
    assert counts(tmp_path)["step/parallel/work/physics:solve/iterate"] == 4
    iterations = tool.query(tmp_path, "slowest", "--select", "iterate")
    assert (
        sorted((row["attributes"]["payload"], row["attributes"]["category"]) for row in iterations)
        == [(40, 3)] * 2 + [(41, 3)] * 2
    )
    assert {row["name"] for row in tool.records(tmp_path, "thread")} == {"modules", "first worker", "second worker"}
    assert [row["name"] for row in tool.records(tmp_path, "mark")] == ["c mark"] * 3


def test_names_counts_and_nesting_equal_those_of_nsys(tmp_path):
    nsys = tool.require(tool.find_nsys(), "nsys")
    program = PLAIN.program("modules")
    tool.execute(
        [nsys, "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "-o", tmp_path / "peer", program],
        env={"LC_ALL": "C.UTF-8"},
    )
    tool.execute([nsys, "stats", "-f", "csv", "-o", ".", "-r", "nvtx_pushpop_trace", tmp_path / "peer.nsys-rep"])
    with (tmp_path / "peer_nvtx_pushpop_trace.csv").open() as report:
        rows = tool.by("RangeId", csv.DictReader(report))
    theirs = Counter(
        "/".join(rows[step]["Name"].removeprefix(":") for step in row["RangeStack"].split(":")[1:])
        for row in rows.values()
    )

    PLAIN.run([program], tmp_path / "ours", whole=1)
    ours = Counter()
    for path, count in counts(tmp_path / "ours").items():
        # nsys does not graft the workers under the main thread, and its report has no start/end ranges.
        if "handed over" not in path:
            ours[path[path.index("work") :] if "work" in path else path] += count
    assert ours == theirs and sum(theirs.values()) == 140


def test_payloads_odd_text_and_unbalanced_pops(flavour, tmp_path):
    flavour.run([flavour.program("payloads")], tmp_path, whole=1)
    spans = tool.by("name", tool.records(tmp_path, "span"))
    attributes = {"level": -3, "loss": 0.25, "hash": str(2**64 - 1), "tag": "abc"}
    assert set(spans) == {"from payload", "init", 'quote" slash\\ tab\t bad\ufffd', ""}
    assert spans["from payload"]["attrs"] == spans["init"]["attrs"] == attributes
    assert not any("cut" in span for span in spans.values())
    assert tool.by("code", tool.summary(tmp_path)["gaps"])["unmatched_pops"]["count"] == 1


PYTHON_STEPS = """
import nvtx
for step in range(8):
    with nvtx.annotate(f"step {step}"), nvtx.annotate("forward"), nvtx.annotate("attention", domain="model"):
        nvtx.mark("checkpoint")
"""


def test_python_nvtx(tmp_path):
    PLAIN.run([sys.executable, "-c", PYTHON_STEPS], tmp_path)
    assert counts(tmp_path) == {"step": 1, "step/forward": 1, "step/forward/model:attention": 1}
    assert tool.query(tmp_path, "slowest")[0]["text"] == "step 4"


def test_nvtx_version_2(tmp_path):
    (library,) = tool.DEPS.glob("nvtx2/nvidia/nvtx/lib/libnvToolsExt.so.1")
    program = f"""
import ctypes
nvtx = ctypes.CDLL({str(library)!r})
for _ in range(6):
    nvtx.nvtxRangePushA(b"step")
    nvtx.nvtxRangePop()
"""
    PLAIN.run([sys.executable, "-c", program], tmp_path)
    assert counts(tmp_path) == {"step": 1}


def test_real_nccl_gives_its_message_size_and_communicator(tmp_path):
    found = [*tool.DEPS.glob("nccl/nvidia/nccl/lib/libnccl.so.2"), *Path("/usr/local/cuda/lib64").glob("libnccl.so.2")]
    # With no communicator NCCL refuses the call, but only inside its range. 7 is ncclFloat32.
    program = f"""
import ctypes
nccl = ctypes.CDLL({str(tool.require(found, "libnccl")[0])!r})
assert nccl.ncclAllReduce(None, None, ctypes.c_size_t(1000), 7, 0, None, None) != 0
"""
    PLAIN.run([sys.executable, "-c", program], tmp_path, whole=1)
    attributes = tool.by("path", tool.query(tmp_path, "slowest"))["NCCL:ncclAllReduce"]["attributes"]
    assert (attributes["bytes"], attributes["communicator"]) == (4000, "0x0")


def test_collectives_are_numbered_from_before_the_capture(tmp_path):
    found = [*tool.DEPS.glob("nccl/nvidia/nccl/lib/libnccl.so.2"), *Path("/usr/local/cuda/lib64").glob("libnccl.so.2")]
    program = f"""
import ctypes, nvtx
nccl = ctypes.CDLL({str(tool.require(found, "libnccl")[0])!r})
for _ in range(7):
    with nvtx.annotate("step"):
        nccl.ncclSend(None, ctypes.c_size_t(1), 7, 0, None, None)
        nccl.ncclBroadcast(None, None, ctypes.c_size_t(1), 7, 0, None, None)
        nccl.ncclAllReduce(None, None, ctypes.c_size_t(1), 7, 0, None, None)
"""
    PLAIN.run([sys.executable, "-c", program], tmp_path)
    numbers = {row["name"]: row["attributes"].get("sequence") for row in tool.query(tmp_path, "slowest")}
    assert numbers == {"step": None, "NCCL:ncclSend": None, "NCCL:ncclBroadcast": 9, "NCCL:ncclAllReduce": 10}


@pytest.mark.parametrize("route", ["CUDA_INJECTION64_PATH", "LD_PRELOAD"])
def test_one_variable_is_enough(route, tmp_path):
    env = {"CUDA_INJECTION64_PATH": None, "NVTX_INJECTION64_PATH": None, route: tool.LIBRARY}
    summary = tool.summary(Script().steps(6).play(tmp_path, env=env).folder)
    assert (summary["totals"]["spans"], summary["totals"]["kernels"]) == (1, 1)
    assert ("nvtx_late" in tool.gap_codes(summary)) == (route == "CUDA_INJECTION64_PATH")


def test_the_library_exports_its_entry_points_and_needs_only_the_c_library():
    exported = tool.execute(["nm", "--dynamic", "--defined-only", "--format=just-symbols", tool.LIBRARY]).stdout.split()
    assert sorted(exported) == ["InitializeInjection", "InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension"]
    needed = re.findall(r"NEEDED.*\[(.*)\]", tool.execute(["readelf", "--dynamic", tool.LIBRARY]).stdout)
    assert all(re.match(r"(libc|libm|libdl|libpthread|librt)\.so|ld-linux", name) for name in needed), needed
