"""Real kernels under the real driver. These are the only tests that may skip in CI."""

import pytest

from support import tool


@pytest.fixture(autouse=True)
def gpu():
    if not tool.has_gpu():
        pytest.skip("needs a GPU and its driver")


def test_doctor_captures_real_kernels():
    assert tool.by("name", tool.document("doctor")["checks"])["gpu_capture"]["state"] == "ok"


def test_the_demo_on_a_gpu(tmp_path):
    if "the CPU" in tool.tracegraph("run", "-o", tmp_path, "--", tool.DEMO).stdout:
        pytest.skip("needs nvcc, to build the demo's CUDA form")
    spans = tool.by("path", tool.query(tmp_path, "spans"))
    # Counted in scripts/programs/train.cc.
    assert [spans[f"step/{name}"]["kernels"] for name in ("forward", "loss", "backward", "optimizer")] == [3, 1, 4, 2]
    assert (spans["step/load_batch"]["copies"], spans["step/loss"]["copies"]) == (2, 1)
    summary = tool.summary(tmp_path)
    assert summary["devices"][0]["busy_ns"] > 0 and summary["provenance"]["gpus"]
    assert tool.gap_codes(summary) <= {"no_allocations", "device_clock_skew", "device_clock_shifted"}
