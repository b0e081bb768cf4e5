"""The PyTorch parts of the packed GPU check, over the stand-ins."""

import pytest

from support import standin_gpu

pytestmark = pytest.mark.xdist_group("gpu-check")


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    chosen = ["correctness/torch-*", "correctness/snaps-*", "cost/launch-bound", "truth/*", "probing/*"]
    flags = [word for pattern in chosen for word in ("--only", pattern)]
    command = standin_gpu.unpacked_check(folder)
    return standin_gpu.run_check(command, folder / "out", *flags, "--minutes", 14, "--python", standin_gpu.TORCH_PYTHON)


def test_each_kind_of_training_is_captured(checked):
    states = {name: check["state"] for name, check in checked["checks"].items()}
    assert {states[f"correctness/torch-{mode}"] for mode in ("eager", "graphed", "ddp")} == {"passed"}
    assert states["correctness/torch-compiled"] == "skipped" and states["probing/infinities"] == "passed"


def test_repeated_snaps_agree(checked):
    for mode in ("graphed", "eager"):
        assert checked["checks"][f"correctness/snaps-{mode}"]["state"] == "passed", checked["checks"]


def test_the_cost_stands_beside_torch_profilers(checked):
    figures = checked["checks"]["cost/launch-bound"]["figures"]
    assert set(figures["added_percent"]) == {"dormant", "armed", "captured", "afterwards", "torch_profiler"}
    assert set(figures["goals_met"]) == {"dormant", "captured", "afterwards"}


def test_a_forecast_stands_beside_each_measured_pair(checked):
    pairs = {name: check for name, check in checked["checks"].items() if name.startswith("truth/")}
    assert [check["state"] for check in pairs.values()].count("measured") == 6 and len(pairs) == 10
    assert "tensor cores" in pairs["truth/bf16"]["detail"]  # The stand-in is no known GPU.
    loader = pairs["truth/loader-workers"]["figures"]
    assert loader["predicted_low_ns"] <= loader["captured_ns"] - 7_000_000  # Its batches take 8 ms to read.
