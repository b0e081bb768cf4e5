"""The critical path and whatif on real traces."""

import pytest

from support import recordings, tool

EAGER = "kineto/rtx5080_pair/baseline_eager.json.gz"


def whatif(source, *scales, **options):
    return tool.document("whatif", recordings.path(source), *(f"--scale={scale}" for scale in scales), **options)


@pytest.mark.parametrize("flags", [[], ["--whole"]])
@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_the_critical_path_tiles_the_window(source, flags):
    path = recordings.path(source)
    output = tool.document("query", path, "--kind", "critical-path", "--limit", 0, *flags)
    if "cannot_replay" not in tool.gap_codes(output) or "hta_diff_tiny" not in source:
        assert output["remainder"]["critical_ns"] == tool.summary(path, *flags)["totals"]["wall_ns"]


def test_removing_a_data_loader_that_starves_the_gpu_gains_its_time():
    assert whatif("nsight/mnist-before", "Data loading=0")["gain_ns"] == pytest.approx(145e6, rel=0.02)


def test_a_host_bound_step_gains_from_its_loader_and_not_from_its_convolutions():
    resnet = "kineto/v100_resnet50_old_categories.json.gz"
    convolutions = [f"{name}=0.5" for name in ("dgrad", "wgrad", "scudnn")]
    host_waits_ns = 2_700_000  # The file's copy and sync calls sum to less than this in every step.
    assert whatif(resnet, *convolutions)["gain_ns"] <= host_waits_ns < whatif(resnet, "DataLoader=0")["gain_ns"]


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_all_idle_time_has_an_owner(source):
    path = recordings.path(source)
    output = tool.document("query", path, "--kind", "idle", "--limit", 0)
    if "cannot_replay" not in tool.gap_codes(output):
        idle = sum(device["idle_ns"] for device in tool.summary(path)["devices"])
        assert (output["remainder"] or {"idle_ns": 0})["idle_ns"] == idle


def test_a_host_that_is_held_up_by_a_full_queue_gains_from_faster_kernels():
    source = "kineto/v100_train_ns.json.gz"
    kernel_ns = sum(row["total_ns"] for row in tool.query(recordings.path(source), "kernels", "--select", "bn_bw"))
    assert whatif(source, "bn_bw=0.5")["gain_ns"] == pytest.approx(kernel_ns / 2, rel=0.05)


def test_a_busy_gpu_gains_nothing_from_a_faster_host():
    output = whatif("kineto/v100_train_ns.json.gz", "ProfilerStep=0")
    assert output["gain_ns"] < 0.02 * output["baseline_ns"] and output["bottlenecks"][0]["cause"] == "device"


def test_thin_evidence_gives_a_gap_and_no_number():
    output = whatif("nsight/wild/l20__cuda_gpu_trace_cuda_gpu_trace.csv", "gemm=0.5")
    assert output["predicted_ns"] is None and "cannot_replay" in tool.gap_codes(output)


@pytest.mark.parametrize(
    ("scale", "code"),
    [("absent=0.5", "nothing_selected"), ("aten", "usage"), ("aten=-1", "usage"), ("aten=nan", "usage")],
)
def test_wrong_scales(scale, code):
    assert whatif(EAGER, scale, status=2)["error"]["code"] == code


def test_text():
    text = tool.tracegraph("whatif", recordings.path("nsight/mnist-before"), "--scale", "Data loading=0").stdout
    assert "154 ms would become" in text and "not modelled" in text
