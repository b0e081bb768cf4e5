"""Classes, FLOPs and bytes. The expected figures are TraceLens's, or worked out by hand."""

import ast
import csv
import gzip
import json

import pytest

from support import recordings, tool
from support.traces import Kineto, Nsight

DECODE, MIXED = "kineto/rocm_vllm_decode_hipgraph.json.gz", "models/mi300_vllm_mixed_piecewise.json.gz"
CAPTURES = {
    DECODE: "models/mi300_vllm_decode_capture.json.gz",
    MIXED: "models/mi300_vllm_mixed_piecewise_capture.json.gz",
}
SGLANG = "models/mi300x_sglang_prefill.json.gz"
REPORTED = {
    name: f"models/{name}.json.gz"
    for name in ("h100_bert_small", "h100_timesformer", "mi300x_sd35_compile", "mi300x_sglang_prefill")
} | {
    "mi300_vllm_decode": DECODE,
    "mi300_vllm_mixed_piecewise": MIXED,
}
# TraceLens also lists the operators around these, with the same kernels.
INNERMOST = (
    "aten::mm",
    "aten::addmm",
    "aten::bmm",
    "aten::convolution",
    "aten::_scaled_dot",
    "vllm::unified_attention",
    "aiter::mha_batch",
)
H100 = {"deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]}


def real(source, kind, *flags):
    capture = ["--graph-capture", recordings.path(CAPTURES[source])] if source in CAPTURES else []
    return tool.query(recordings.path(source), kind, *capture, *flags)


def reported(name):
    csv.field_size_limit(10**9)
    for file in recordings.path(f"models/tracelens/{name}").glob("*.csv"):
        yield from (row for row in recordings.rows(file) if "GFLOPS_first" in row)


def totals(rows):
    sums = {}
    for key, *figures in rows:
        sums[key] = [a + b for a, b in zip(sums.get(key, [0] * len(figures)), figures, strict=True)]
    return sums


def key_of(name, shapes):
    return name, str([list(shape) for shape in shapes[:3]])


@pytest.mark.parametrize("name", REPORTED)
def test_flops_and_times_equal_those_of_tracelens(name):
    theirs = totals(
        (
            key_of(row["name"], ast.literal_eval(row["Input Dims_first"])),
            count,
            1e9 * float(row["GFLOPS_first"]) * count,
            1e3 * float(row["Kernel Time (\u00b5s)_sum"]),
        )
        for row in reported(name)
        if row["name"].startswith(INNERMOST) and (count := int(row["name_count"]))
    )
    rows = real(REPORTED[name], "roofline", "--whole")
    ours = totals(
        (key_of(row["name"], row["shapes"]), row["count"], row["flops"] or 0, row["kernel_ns"]) for row in rows
    )
    assert theirs
    for key, (count, flops, time) in theirs.items():
        assert ours[key][:2] == pytest.approx([count, flops], rel=0.01), key
        # TraceLens adds an operator's memsets and memcpys, which take 35 us in one convolution.
        assert time - max(0.01 * time, 3000 * count, 35_000) <= ours[key][2] <= 1.0001 * time, key


@pytest.mark.parametrize(
    ("source", "name", "shape", "count", "gigaflops", "microseconds"),
    [
        ("kineto/qwen_pair/h100.json.gz", "aten::mm", [1024, 2816], 48, 51.582, 4015.5),
        (
            "kineto/qwen_pair/h100.json.gz",
            "aten::_scaled_dot_product_flash_attention",
            [16, 16, 559, 64],
            24,
            10.239,
            2722.7,
        ),
        ("kineto/qwen_pair/mi300x.json.gz", "aten::mm", [1024, 2816], 48, 51.582, 5308.3),
        ("kineto/mi300x_ddp_rccl_rank0of8.json.gz", "aten::convolution_backward", [64, 64, 3, 3], 12, 4.624, 1164.0),
    ],
)
def test_further_figures_of_tracelens(source, name, shape, count, gigaflops, microseconds):
    (row,) = (row for row in real(source, "roofline", "--whole") if row["name"] == name and shape in row["shapes"])
    assert (row["count"], row["flops"], row["kernel_ns"]) == pytest.approx(
        (count, count * gigaflops * 1e9, 1e3 * microseconds), rel=0.01
    )


def test_emit_nvtx_has_its_type_from_the_kernel():
    rows = [row for row in tool.query(recordings.export("gpt-emit-nvtx"), "roofline") if row["name"] == "aten::bmm"]
    assert [sum(row[field] for row in rows) for field in ("count", "flops", "kernel_ns")] == pytest.approx(
        [327, 1601.9e9, 98.88e6], rel=0.001
    )
    assert {row["dtype"] for row in rows} == {"float32"}


def test_the_utilisation_of_a_step():
    efficiency = tool.summary(recordings.path("kineto/qwen_pair/h100.json.gz"))["efficiency"]
    assert (efficiency["flops"], efficiency["mfu"]) == pytest.approx((5760.9e9, 0.165), rel=0.01)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            DECODE,
            {
                "moe": (168, 7.666),
                "gemm": (73, 1.231),
                "attention": (36, 0.724),
                "norm": (49, 0.332),
                "elementwise": (73, 0.580),
                "kv_cache": (24, 0.136),
            },
        ),
        (
            MIXED,
            {
                "moe": (168, 125.459),
                "gemm": (73, 17.648),
                "attention": (24, 5.147),
                "norm": (49, 3.407),
                "elementwise": (73, 3.755),
                "kv_cache": (24, 0.586),
            },
        ),
        (
            SGLANG,
            {
                "gemm": (145, 420.306),
                "attention": (36, 20.075),
                "norm": (145, 26.259),
                "elementwise": (77, 21.258),
                "kv_cache": (37, 1.276),
            },
        ),
    ],
)
def test_class_totals(source, expected):
    for rows in (real(source, "classes"), tool.query(recordings.path(source), "classes")):
        found = {row["class"]: (row["count"], round(row["total_ns"] / 1e6, 3)) for row in rows}
        assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("source", [source for source in recordings.TIMELINES if "jacobi" not in source])
def test_little_is_left_without_a_class(source):
    assert (
        sum(
            row["share"] for row in tool.query(recordings.path(source), "classes", "--whole") if row["class"] == "other"
        )
        < 0.05
    )


@pytest.mark.parametrize(("source", "count"), [(DECODE, 421), (MIXED, 361)])
def test_a_replay_gets_the_operators_and_stacks_of_its_capture(source, count):
    alone, joined = tool.query(recordings.path(source), "kernel-runs"), real(source, "kernel-runs")
    changed = [after for before, after in zip(alone, joined, strict=True) if before != after]
    assert len(changed) == count and all(row["stack"] for row in changed)
    assert {row["operator"] for row in changed if row["class"] == "gemm"} == {"aten::addmm"}


def test_a_wrong_capture_is_refused(tmp_path):
    trace = json.loads(gzip.decompress(recordings.path(CAPTURES[DECODE]).read_bytes()))
    for event in trace["traceEvents"]:
        if event.get("args", {}).get("kernel", "").startswith("Cijk"):
            event["args"]["kernel"] = "another"
    (tmp_path / "other.json").write_text(json.dumps(trace))
    for capture in (recordings.path(CAPTURES[MIXED]), recordings.path(SGLANG), tmp_path / "other.json"):
        assert (
            tool.error("summary", recordings.path(DECODE), "--graph-capture", capture)["code"]
            == "graph_capture_mismatch"
        )


@pytest.mark.parametrize("source", CAPTURES.values())
def test_a_capture_alone_has_no_findings(source):
    output = tool.summary(recordings.path(source))
    assert "graph_capture" in tool.gap_codes(output) and output["findings"] == output["plan"] == []


def one(folder, name, shapes, scalars=None, dtype="c10::BFloat16", kernel="kernel", time=100, top=H100, **more):
    arguments = {"Input Dims": shapes, "Input type": [dtype if shape else "Scalar" for shape in shapes]}
    arguments |= {"Concrete Inputs": [(scalars or {}).get(slot, "") for slot in range(len(shapes))]} | more
    return Kineto().span(name, 0, 50, "cpu_op", **arguments).launch(kernel, 10, 20, time).save(folder, **top)


Q, KV = [2, 8, 128, 64], [2, 2, 128, 64]


@pytest.mark.parametrize(
    ("name", "shapes", "scalars", "flops", "size"),
    [
        ("aten::linear", [[4, 8, 16], [32, 16], [32]], {}, 2 * 32 * 16 * 32, 2 * (512 + 512 + 32 + 1024)),
        ("aten::baddbmm", [[3, 4, 6], [3, 4, 5], [3, 5, 6]], {}, 2 * 3 * 4 * 5 * 6, 2 * (72 + 60 + 90 + 72)),
        (
            "aten::convolution",
            [[1, 4, 8, 8], [6, 2, 3, 3], *[[]] * 7],
            {3: "[2, 2]", 4: "[1, 1]", 5: "[1, 1]", 6: "False", 8: "2"},
            2 * 108 * 16,
            2 * (256 + 108 + 96),
        ),
        (
            "aten::convolution",
            [[1, 4, 8], [4, 3, 2], *[[]] * 7],
            {3: "[2]", 4: "[0]", 5: "[1]", 6: "True", 7: "[0]", 8: "1"},
            2 * 24 * 8,
            2 * (32 + 24 + 48),
        ),
        ("aten::convolution", [[1, 4, 8, 8], [6, 4, 3, 3]], {}, None, None),
        (
            "aten::_scaled_dot_product_flash_attention",
            [Q, KV, KV, [], []],
            {4: "True"},
            2 * 16 * 128 * 64 * 128,
            2 * 2 * 10 * 128 * 128,
        ),
        (
            "aten::_scaled_dot_product_flash_attention_backward",
            [Q, Q, KV, KV, *[[]] * 8],
            {11: "False"},
            2 * 16 * 128 * 128 * 320,
            4 * 2 * 10 * 128 * 128,
        ),
        ("aten::add", [[4, 1, 8], [5, 1], []], {}, 160, 2 * (32 + 5 + 160)),
        ("aten::mul", [[4, 8], [], [4, 8]], {}, 32, 2 * (32 + 32)),
        ("aten::matmul", [[3, 1, 2, 2], [1, 5, 2, 2]], {}, 2 * 15 * 8, 2 * (12 + 20 + 60)),
        ("aten::sum", [[4, 8], []], {1: "[-1]"}, 32, 2 * (32 + 4)),
        ("aten::native_layer_norm", [[4, 8], [], [8], [8]], {}, 160, 2 * 2 * 32),
        ("aten::mm", [[2**62, 2**62], [2**62, 2**62]], {}, None, None),
    ],
)
def test_formulas(name, shapes, scalars, flops, size, tmp_path):
    (row,) = tool.query(one(tmp_path, name, shapes, scalars), "roofline")
    assert (row["flops"], row["bytes"], row["shapes"]) == (flops, size, shapes)


@pytest.mark.parametrize(
    ("gpu", "kernel", "teraflops"),
    [
        ("NVIDIA A100-SXM4-80GB", "ampere_sgemm_128x64_tn", 19.5),
        ("NVIDIA A100-SXM4-80GB", "cutlass_80_tensorop_s1688gemm_128x128", 156),
        ("NVIDIA A10", "sgemm", 31.2),
        ("NVIDIA A10G", "sgemm", None),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "sgemm", None),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "sgemm", None),
    ],
)
def test_the_peak_goes_by_the_gpu_and_the_kernels_precision(gpu, kernel, teraflops, tmp_path):
    top = {"deviceProperties": [{"id": 0, "name": gpu}]}
    path = one(tmp_path, "aten::mm", [[4000, 4000]] * 2, dtype="float", kernel=kernel, time=10_000, top=top)
    output = tool.document("query", path, "--kind", "roofline")
    assert output["rows"][0]["efficiency"] == (teraflops and pytest.approx(12.8 / teraflops, abs=1e-4))
    assert ("unknown_gpu" in tool.gap_codes(output)) == (teraflops is None)
    stated = tool.document("query", path, "--kind", "roofline", "--peak-tflops", 6.4, "--peak-gbps", 1000)
    assert (
        stated["rows"][0]["efficiency"] == 2
        and stated["rows"][0]["over_peak"]
        and "over_peak" in tool.gap_codes(stated)
    )


def test_an_export_gives_its_own_bandwidth(tmp_path):
    trace = (
        Nsight()
        .range("aten::mul, sizes = [[1000000], [1000000]]", 0, 50)
        .launch("elementwise_kernel<float>", 10, 20, 140)
    )
    (row,) = tool.query(
        trace.row("TARGET_INFO_GPU", id=0, name="New", memoryBandwidth=10**12).save(tmp_path), "roofline"
    )
    assert (row["bytes"], row["bound"], row["efficiency"]) == (12_000_000, "memory", 0.1)


def test_ops_have_shapes_as_arrays_and_gpu_time(tmp_path):
    (row,) = tool.query(one(tmp_path, "aten::mm", [[2, 3], [3, 4]]), "ops")
    assert (row["shapes"], row["kernel_ns"]) == ([[2, 3], [3, 4]], 100_000)


@pytest.mark.parametrize("kind", ["classes", "roofline", "kernel-runs"])
def test_text(kind, tmp_path):
    assert "gemm" in tool.tracegraph(
        "query", one(tmp_path, "aten::mm", [[2, 3], [3, 4]], kernel="gemm"), "--kind", kind
    ).stdout.replace("aten::mm", "gemm")


def cuda_capture(path, *graphs):
    trace = Kineto()
    for number, (name, shapes) in enumerate(graphs):
        at = 1000 * number
        trace.call("cudaStreamBeginCapture", at, 5).span(name, at + 10, 50, "cpu_op", **{"Input Dims": shapes})
        trace.call("cudaLaunchKernel", at + 20, 5).call("cudaStreamEndCapture", at + 100, 5)
    return trace.save(path)


def test_a_capture_on_cuda_must_fit_and_be_the_only_one_that_does(tmp_path):
    replay = Kineto().call("cudaGraphLaunch", 0, 5).work("ampere_sgemm_128x64_tn", 10, 100).save(tmp_path)
    small, large = (("aten::mm", [[size, 8], [8, 8]]) for size in (4, 64))
    (row,) = tool.query(replay, "roofline", "--graph-capture", cuda_capture(tmp_path / "capture.json", small, small))
    assert row["flops"] == 2 * 4 * 8 * 8
    for graphs in ([small, large], [("aten::tanh", [[4, 8]])]):
        assert (
            tool.error("summary", replay, "--graph-capture", cuda_capture(tmp_path / "capture.json", *graphs))["code"]
            == "graph_capture_mismatch"
        )
