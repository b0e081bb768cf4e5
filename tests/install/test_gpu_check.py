"""The packed GPU check, from an empty folder and over the stand-ins. Its PyTorch parts are in tests/cuda_torch."""

import os
import sys
import tarfile

import pytest

from support import processes, standin_gpu, tool
from support.script import PLAIN

pytestmark = pytest.mark.xdist_group("gpu-check")
NO_TORCH = ("--python", sys.executable)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return standin_gpu.unpacked_check(tmp_path_factory.mktemp("packed"))


def states(report):
    return {name: check["state"] for name, check in report["checks"].items()}


def test_without_a_gpu_it_says_so_and_fails(command, tmp_path):
    if tool.has_gpu():
        pytest.skip("needs a machine without a GPU")
    assert "no usable GPU" in tool.execute([command, tmp_path], status=3).stderr
    assert "no usable GPU" in (tmp_path / "report.md").read_text()


def test_nothing_in_it_leads_back_to_the_build(command):
    for program in [*(command.parent / "gpu_check" / "bin").iterdir(), command.parent / "tracegraph/bin/tracegraph"]:
        libraries = tool.execute(["ldd", program]).stdout
        assert str(tool.ROOT) not in libraries and "cudart" not in libraries and "not found" not in libraries


def test_the_compiled_programs_pass_and_what_is_absent_is_skipped(command, tmp_path):
    # The left-out checks hold durations against the clock, or take half a minute.
    chosen = ["correctness/[dtjc]*", "cupti/[acdghkt][!h]*", "cupti/bu*", "cost/*-graph", "truth/*"]
    flags = [word for pattern in chosen for word in ("--only", pattern)]
    report = standin_gpu.run_check(command, tmp_path, *flags, *NO_TORCH)
    assert report["simulated"] and report["finished"] and "**Simulated.**" in (tmp_path / "report.md").read_text()
    checks = report["checks"]
    assert {states(report)[name] for name in ("correctness/doctor", "correctness/demo", "cupti/drain-at-exit")} == {
        "passed"
    }
    assert checks["correctness/demo"]["figures"]["kernels"] == 10
    assert set(checks["cost/tiny-kernels-graph"]["figures"]["added_percent"]) == {
        "dormant",
        "armed",
        "captured",
        "afterwards",
    }
    assert [checks[name]["detail"].split()[-1] for name in ("truth/bf16", "correctness/jax")] == ["torch", "jax"]

    with tarfile.open(tmp_path / "dumps.tar") as archive:
        (tmp_path / "demo.gz").write_bytes(archive.extractfile(checks["correctness/demo"]["files"][0]).read())
    assert tool.summary(tmp_path / "demo.gz")["totals"]["kernels"] == 10


def test_kernels_of_known_length_read_true(command, tmp_path):
    flags = ["--only", "correctness/streams", "--only", "correctness/graph", *NO_TORCH]
    checks = standin_gpu.run_check(command, tmp_path, *flags, status=None)["checks"]
    for name in ("correctness/streams", "correctness/graph"):
        # A machine under load can put 2 ms between two launches, which the check rightly reports.
        assert checks[name]["figures"].get("spin_ns") == [2_000_000, 3_000_000] or "overlap" in checks[name]["detail"]
    assert checks["correctness/graph"]["state"] == "passed"


def programs_with(folder, demo):
    folder.mkdir()
    (folder / "tracegraph-scenarios").symlink_to(PLAIN.program("tracegraph-scenarios"))
    (folder / "tracegraph-demo").write_text(f"#!/bin/sh\n{demo}\n")
    (folder / "tracegraph-demo").chmod(0o755)
    return ["--programs", folder, "--only", "correctness/demo", "--only", "cupti/hardware-records", *NO_TORCH]


@pytest.mark.parametrize(
    ("demo", "detail"),
    [
        ("kill -SEGV $$", "ended with status -11"),
        ("echo $$ >{folder}/pid; exec sleep 600", "still running after 30 s"),
        (f"exec {PLAIN.program('tracegraph-scenarios')} graph", "its phases have"),
    ],
    ids=["crash", "hang", "wrong"],
)
def test_a_crash_a_hang_or_a_wrong_answer_costs_only_that_check(demo, detail, command, tmp_path):
    flags = programs_with(tmp_path / "programs", demo.format(folder=tmp_path))
    report = standin_gpu.run_check(command, tmp_path / "out", *flags, status=1)
    assert states(report) == {"correctness/demo": "failed", "cupti/hardware-records": "passed"}
    failed = report["checks"]["correctness/demo"]
    assert detail in failed["detail"]
    assert not any(processes.runs(int(file.read_text())) for file in tmp_path.glob("pid"))


def test_it_keeps_to_its_time(command, tmp_path):
    flags = programs_with(tmp_path / "programs", "exec sleep 600")
    report = standin_gpu.run_check(command, tmp_path / "out", *flags, "--minutes", 0.1, status=1)
    assert set(states(report).values()) == {"skipped"} and all(
        "time" in each["detail"] for each in report["checks"].values()
    )


def test_the_report_is_whole_while_a_check_runs(command, tmp_path):
    flags = programs_with(tmp_path / "programs", f"echo $$ >{tmp_path}/pid; exec sleep 600")
    with processes.started(command, tmp_path / "out", *flags, env=standin_gpu.variables()) as check:
        pid = int(processes.until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
        assert "correctness/demo: running" in (tmp_path / "out" / "report.md").read_text()
        os.kill(check.pid, 15)
        processes.until(lambda: not processes.runs(pid))
