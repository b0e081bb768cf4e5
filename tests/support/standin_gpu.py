"""Runs real CUDA programs over the stand-ins for the driver, cudart, cuBLAS, NCCL and CUPTI."""

import json
import tarfile

from support import tool
from support.script import PLAIN

TORCH_PYTHON = tool.DEPS / "cuda-torch" / "bin" / "python"


def variables(devices=1):
    return {
        "LD_PRELOAD": PLAIN.program("runtime") / "libcuda.so.1",
        "STANDIN_CUPTI": PLAIN.standin(),
        "STANDIN_DEVICES": devices,
        "TRACEGRAPH_CUPTI": PLAIN.standin(),
        "OMP_NUM_THREADS": 1,
    }


def unpacked_check(folder):
    """Does what `scripts/gpu-check --pack` does after its build, and unpacks the archive in an empty folder."""
    tool.require(PLAIN.program("tracegraph-scenarios").exists(), "nvcc")
    archive = folder / "check.tar.gz"
    tool.execute([tool.ROOT / "scripts" / "gpu_check" / "pack", tool.BUILD, archive])
    assert archive.stat().st_size <= 24 << 20
    (folder / "empty").mkdir()
    tool.execute(["tar", "xf", archive], cwd=folder / "empty")
    return folder / "empty" / "gpu-check"


def run_check(command, output, *flags, env=None, status=0):
    """Returns the report, with its checks by name."""
    words = [command, output, "--programs", PLAIN.program(""), *flags]
    tool.execute(words, env=variables() if env is None else env, status=status, timeout=900)
    report = json.loads((output / "report.json").read_text())
    with tarfile.open(output / "dumps.tar") as archive:
        assert archive.getnames() == [name for check in report["checks"] for name in check.get("files", [])]
    return report | {"checks": tool.by("name", report["checks"])}
