"""Findings on real traces whose bottleneck is known."""

import shlex

import pytest

from support import recordings, tool

EAGER = "kineto/rtx5080_pair/baseline_eager.json.gz"
GRAPH_STEP_NS = 900_000  # First to last kernel of a step in candidate_cudagraph.json.gz.


def findings(source, *flags):
    return tool.summary(recordings.path(source), *flags)["findings"]


def test_mnist_waits_for_its_data():
    top = findings("nsight/mnist-before")[0]
    assert (top["code"], top["path"]) == ("host_stall", "Data loading")
    assert top["gain_ns"] == pytest.approx(145e6, rel=0.02)
    assert (
        top["id"] == findings("nsight/mnist-before", "--update", 9)[0]["id"] == findings("nsight/mnist-after")[0]["id"]
    )


def test_resnet_waits_for_its_loader_before_anything_else():
    top = findings("kineto/v100_resnet50_old_categories.json.gz", "--update", 5)[0]
    assert top["code"] == "host_stall" and "DataLoader" in top["path"]
    assert top["evidence"]["span_ns"] == pytest.approx(37e6, rel=0.1)
    assert 20e6 < top["gain_ns"] < top["evidence"]["span_ns"]  # The step before still has work queued as it starts.


@pytest.mark.parametrize("flags", [[], *(["--update", number] for number in range(2, 7))])
def test_the_launch_fix_predicts_the_real_cuda_graph(flags):
    top = findings(EAGER, *flags)[0]
    assert top["code"] == "launch_bound" and top["evidence"]["sequence_repeats"] is True
    output = tool.document("whatif", recordings.path(EAGER), "--fix", top["id"], *flags)
    assert output["predicted_ns"] == pytest.approx(GRAPH_STEP_NS, rel=0.1)


def test_on_a_busy_gpu_kernels_lead():
    output = tool.summary(recordings.path("kineto/v100_train_ns.json.gz"))
    on_device = ("lower_precision", "dominant_kernel", "fusable_chains", "unfused_optimizer", "below_roofline")
    assert output["findings"][0]["code"] == "lower_precision"
    host_gains = [row["gain_ns"] for row in output["findings"] if row["code"] not in on_device]
    assert max(host_gains, default=0) <= 0.02 * output["totals"]["wall_ns"]


def test_alternating_updates_are_flagged():
    assert "unrepresentative_update" in [row["code"] for row in findings("nsight/mnist-after")]


def test_a_trace_without_a_gpu_gets_host_findings():
    assert {row["code"] for row in findings("kineto/cpu_only.json.gz") if row["gain_ns"]} == {"dominant_span"}


def test_time_that_the_trace_does_not_explain_weakens_the_findings():
    output = tool.summary(recordings.path("kineto/a100_compile_rank0of16.json.gz"))
    assert "unexplained_time" in tool.gap_codes(output)
    assert {row["coverage"] for row in output["findings"] if row["gain_ns"]} == {"partial"}


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_the_packet_is_valid_and_its_suggestions_work(source):
    packet = tool.document("report", recordings.path(source))
    for command in packet["next"]:
        output = tool.document(*shlex.split(command)[1:])
        if "gain_ns" in output:
            assert output["gain_ns"] == packet["findings"][0]["gain_ns"]
        else:
            assert output["total"] > 0


def test_an_unknown_fix_lists_the_known_ones():
    error = tool.error("whatif", recordings.path(EAGER), "--fix", "host_stall", status=2)
    assert error["code"] == "unknown_finding" and "launch_bound" in error["message"]
