"""`whatif --try`, the findings that use its forecasts, and the plan."""

import csv
from statistics import median

import pytest

from support import recordings, tool
from support.traces import Kineto

A100 = {"deviceProperties": [{"id": 0, "name": "NVIDIA A100-SXM4-80GB", "numSms": 108}]}
SGEMM, ADD = "ampere_sgemm_128x64_tn", "void at::native::vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>"
SOFTMAX, FOREACH = "void softmax_warp_forward<float>", "void at::native::multi_tensor_apply_kernel<Functor{}>"
FIXES = [
    "bf16",
    "tf32",
    "flash-attention",
    "compile",
    "cuda-graphs",
    "fused-optimizer",
    "prefetch",
    "pinned-memory",
    "no-syncs",
    "streams",
]


def tried(path, *fixes):
    return tool.document("whatif", path, *(word for fix in fixes for word in ("--try", fix)))


def test_real_pairs():
    with recordings.path("pairs/pairs.tsv").open() as table:
        pairs = [
            (row["before"], row["try"], int(row["before_ns"]), int(row["after_ns"]))
            for row in csv.DictReader(table, delimiter="\t")
            if row["try"]
        ]
    graphed = tool.summary(recordings.path("kineto/rtx5080_pair/candidate_cudagraph.json.gz"))["run"]["mean_ns"]
    errors, widths = [], []
    for source, fix, before, after in [
        *pairs,
        ("kineto/rtx5080_pair/baseline_eager.json.gz", "cuda-graphs", 2_600_000, graphed),
    ]:
        output = tried(recordings.path(source), fix)
        if after > 0.95 * before:
            assert output["gain_ns"] < 0.03 * output["baseline_ns"] and "limited by" in output["tries"][0]["note"], (
                source
            )
            continue
        assert output["predicted_low_ns"] <= after <= output["predicted_high_ns"], source
        errors.append(abs(output["predicted_ns"] / after - 1))
        widths.append(output["predicted_high_ns"] / output["predicted_low_ns"])
    assert len(errors) == 4 and median(errors) <= 0.1 and median(widths) < 1.5


def test_a_plan_has_gains_that_appear_only_together():
    path = recordings.export("gpt-emit-nvtx")
    assert tried(path, "bf16")["gain_ns"] < 5e6
    plan = tool.summary(path)["plan"]
    fixes = [row["try"] for row in plan]
    assert "bf16" in fixes[1:] and len(fixes) <= 4
    for count, row in enumerate(plan, 1):
        assert row["predicted_ns"] == tried(path, *fixes[:count])["predicted_ns"]
    assert [row["predicted_ns"] for row in plan] == sorted((row["predicted_ns"] for row in plan), reverse=True)


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_every_range_holds_its_expected_time(source):
    output = tried(recordings.path(source), *FIXES)
    assert (
        output["gaps"]
        if output["predicted_ns"] is None
        else output["predicted_low_ns"] <= output["predicted_ns"] <= output["predicted_high_ns"]
    )
    for row in tool.query(recordings.path(source), "findings"):
        assert row["gain_ns"] is None or row["gain_low_ns"] <= row["gain_ns"] <= row["gain_high_ns"]


def gpu_bound(folder, kernels, beside=None, top=A100, **arguments):
    """Steps in which the host queues `kernels`, each a name and a time, and waits for them."""
    trace, length = Kineto(), sum(time for _, time in kernels) + 30

    def body(start):
        now = start + 10
        for index, (name, time) in enumerate(kernels):
            trace.launch(name, start + 1 + 6 * index, now, time, **arguments)
            now += time
        trace.call("cudaDeviceSynchronize", start + 1 + 6 * len(kernels), length - 10 - 6 * len(kernels))
        if beside:
            trace.span(beside[0], start, beside[1], tid=200)

    return trace.steps(5, body, length).save(folder, **top)


def test_precision_goes_by_the_ratio_of_the_peaks(tmp_path):
    path = gpu_bound(tmp_path, [(SGEMM, 50_000)] * 2)
    for fix, ratio in (("bf16", 16), ("tf32", 8)):
        output = tried(path, fix)
        assert 100e6 / ratio * 0.95 < output["predicted_low_ns"] < output["predicted_ns"] < 100e6 / ratio * 2
    top = tool.summary(path)["findings"][0]
    assert (
        top["code"] == "lower_precision"
        and "numerics" in top["advice"]
        and top["gain_ns"] == tried(path, "bf16")["gain_ns"]
    )


def test_an_unknown_gpu_gets_no_forecast_of_precision(tmp_path):
    output = tried(gpu_bound(tmp_path, [(SGEMM, 50_000)], top={}), "bf16")
    assert output["predicted_ns"] is None and "unknown_tensor_cores" in tool.gap_codes(output)


@pytest.mark.parametrize("fix", [fix for fix in FIXES if fix != "no-syncs"])
def test_a_fix_that_does_not_apply_says_why(fix, tmp_path):
    output = tried(gpu_bound(tmp_path, [("ampere_bf16_s16816gemm", 1000)]), fix)
    assert output["gain_ns"] == 0 and not output["tries"][0]["applies"] and output["tries"][0]["note"]


@pytest.mark.parametrize(("name", "floor"), [("async_decode_block", 70e6), ("wait_for_work", 0)])
def test_no_step_is_shorter_than_a_producers_batch(name, floor, tmp_path):
    path = gpu_bound(tmp_path, [(SGEMM, 100_000)], beside=(name, 70_000))
    for flags in (["--try", "bf16"], ["--scale", "class:gemm=0.1"]):
        output = tool.document("whatif", path, *flags)
        assert output["predicted_ns"] == floor if floor else output["predicted_ns"] < 15e6
        assert (name in output["limit"]) == bool(floor)


@pytest.mark.parametrize(
    ("code", "kernels", "near_miss", "most"),
    [
        (
            "unfused_attention",
            [(SGEMM, 100), (ADD, 400), (SOFTMAX, 400), (SGEMM, 100)],
            [(SGEMM, 100), (SOFTMAX, 400), ("nll_loss_forward", 400), (SGEMM, 100)],
            900,
        ),
        ("fusable_chains", [(ADD, 1000)] * 2, [(ADD, 1000), (SGEMM, 10), (ADD, 1000)], 1500),
        (
            "unfused_optimizer",
            [(FOREACH.format(n), 200) for n in range(7)],
            [("multi_tensor_apply_kernel<FusedAdamMathFunctor>", 700)] * 2,
            1000,
        ),
        (
            "misaligned_gemm",
            [("cutlass_75_tensorop_bf16_s1688gemm_nn_align1", 1000)],
            [("cutlass_80_tensorop_bf16_s16816gemm_nn_align8", 1000)],
            750,
        ),
        ("serialised_kernels", [("solve", 250)] * 8, [("solve", 250), ("update", 250)] * 4, 1750),
    ],
)
def test_a_finding_and_its_near_miss(code, kernels, near_miss, most, tmp_path):
    def found(kernels):
        return tool.by("code", tool.query(gpu_bound(tmp_path, kernels, grid=[4, 1, 1]), "findings")).get(code)

    row = found(kernels)
    assert 0 <= row["gain_low_ns"] < row["gain_ns"] < row["gain_high_ns"] <= 1000 * most + 10_000
    assert found(near_miss) is None


@pytest.mark.parametrize(("time", "near"), [(500, True), (4000, False)])
def test_only_a_kernel_far_from_its_roofline_is_worth_tuning(time, near, tmp_path):
    arguments = {"Input Dims": [[4000, 4000]] * 2, "Input type": ["c10::BFloat16"] * 2}
    trace = Kineto().span("aten::mm", 0, 10, "cpu_op", **arguments).launch("gemm_bf16", 1, 10, time)
    findings = tool.by(
        "code", tool.query(trace.call("cudaDeviceSynchronize", 12, time).save(tmp_path, **A100), "findings")
    )
    assert ("below_roofline" in findings, "Nsight Compute" in findings["dominant_kernel"]["advice"]) == (
        not near,
        not near,
    )


def test_scaling_takes_classes_and_copies_and_says_when_it_picks_no_kernel(tmp_path):
    path = recordings.path("models/mi300x_sglang_prefill.json.gz")
    assert "no_kernel_matches" in tool.gap_codes(tool.document("whatif", path, "--scale", "gemm=0.5"))
    assert tool.document("whatif", path, "--scale", "class:gemm=0.5")["gain_ns"] == pytest.approx(
        420.306e6 / 2, rel=0.01
    )
    assert tool.error("whatif", path, "--scale", "class:nothing=0.5", status=2)["code"] == "nothing_selected"
    trace = Kineto().call("cudaMemcpyAsync", 0, 5).work("Memcpy HtoD (Pinned -> Device)", 10, 1000, "gpu_memcpy")
    copies = trace.call("cudaDeviceSynchronize", 6, 1010).save(tmp_path)
    for text in ("class:copy", "memcpy", "host_to_device"):
        assert tool.document("whatif", copies, "--scale", f"{text}=0.5")["gain_ns"] == 500_000
