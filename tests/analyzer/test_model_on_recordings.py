"""Memory, operators and dataflow in other tools' traces."""

import gzip
import json
import re
from collections import Counter

import pytest

from support import recordings, tool


@pytest.mark.parametrize(
    ("source", "peak"),
    [
        ("qwen_pair/h100", 2_088_508_416),
        ("qwen_pair/mi300x", 2_219_047_936),
        ("rtx5080_pair/baseline_eager", 236_354_048),
        ("h100_forward_stack_memory", 94_398_464),
    ],
)
def test_the_peak_is_the_allocators_own_and_its_categories_sum_to_it(source, peak):
    memory = tool.summary(recordings.path(f"kineto/{source}.json.gz"), "--whole")["memory"]
    assert (
        memory["peak_bytes"] == peak == sum(row["bytes"] for row in memory["live_at_peak"]) < memory["reserved_bytes"]
    )


def test_emit_nvtx_links_backward_operators_to_forward_ones():
    rows = tool.query(recordings.export("gpt-emit-nvtx"), "dataflow")
    backward = [row for row in rows if re.search(r"Backward\d$", row["name"])]
    links = Counter((row["name"], rows[row["forward_id"]]["name"]) for row in backward)
    assert len(backward) > 500 and all(row["phase"] == "backward" for row in backward)
    for name in ("Mul", "Exp", "Rsqrt", "Pow", "Gather", "Sigmoid"):
        assert {forward for (node, forward) in links if node == f"{name}Backward0"} == {f"aten::{name.lower()}"}
    rsqrt = next(row for row in rows if row["name"] == "aten::rsqrt")
    chain = [rsqrt := rows[rsqrt["inputs"][-1]] for _ in range(3)]
    assert [row["name"] for row in chain] == ["aten::add", "aten::mean", "aten::pow"]  # RMS normalisation, backwards.


def test_operators_group_by_name_and_shapes():
    path = recordings.path("kineto/qwen_pair/h100.json.gz")
    events = [
        event
        for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        if event["name"] == "aten::mm" and event.get("cat") == "cpu_op"
    ]
    rows = [row for row in tool.query(path, "ops", "--whole") if row["name"] == "aten::mm"]
    assert {str(json.loads(row["input_shapes"])): row["count"] for row in rows} == Counter(
        str(event["args"]["Input Dims"]) for event in events
    )


def test_modules_come_from_python_frames():
    path = recordings.path("kineto/h100_forward_stack_memory.json.gz")
    frames = [
        event["name"][11:]
        for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        if event["name"].startswith("nn.Module: ")
    ]
    assert frames and {
        row["name"].split(".")[-1]: row["calls"] for row in tool.query(path, "modules", "--whole")
    } == Counter(frames)


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_no_recording_has_a_fault_or_a_leak(source):
    findings = tool.query(recordings.path(source), "findings")
    assert not [row["message"] for row in findings if row["category"] == "fault" or row["code"] == "retained_memory"]
