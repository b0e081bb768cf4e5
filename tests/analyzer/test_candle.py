"""candle-graph traces. No real one was available, so these follow its documented record layout."""

import json

import pytest

from support import tool


def start(id, name, at, parent="s2", **more):
    return {
        "kind": "span_start",
        "id": id,
        "parent_id": parent,
        "name": name,
        "start_ns": at,
        "span_kind": "function",
    } | more


def end(id, duration):
    return {"kind": "span_end", "id": id, "duration_ns": duration}


def memory(action, tensor, at, size, span="s3", **more):
    where = {"tensor_id": tensor, "storage_id": tensor, "span_id": span, "device": "cuda:0", "dtype": "f32"}
    return {"kind": "memory", "action": action, "timestamp_ns": at, "bytes": size} | where | more


def gradient(key, state, norm=None, **more):
    return {"kind": "gradient", "event_id": f"g-{key}", "root": "vb", "key": key, "state": state, "norm": norm} | more


def op(at, duration, span="s3"):
    fields = {"op_name": "matmul", "dtype": "f32", "device": "cuda:0", "shape": [2, 3], "inputs": ["x"], "output": "y"}
    return {"kind": "op", "span_id": span, "timestamp_ns": at, "duration_ns": duration} | fields


def interval(at, duration):
    clock = {"device": "cuda:0", "stream_id": "0", "clock_id": "gpu", "backend": "cuda"}
    return {"kind": "device_interval", "span_id": "s3", "start_ns": at, "duration_ns": duration} | clock


BODY = [
    start("s1", "t", 0, None),
    start("s2", "t/update-2", 0, "s1", measured=True),
    start("s3", "t/update-2/forward", 100, step="forward"),
    op(110, 40),
    op(200, 60),
    {"kind": "tensor", "span_id": "s3", "tensor_id": "x", "dtype": "BF16", "device": "cuda:0", "shape": [4, 8]},
    memory("alloc", "x", 120, 64),
    memory("alloc", "y", 130, 24),
    end("s3", 300),
    start("s4", "backward", 400),
    memory("free", "x", 450, 64, "s4"),
    gradient("w", "present", 0.5),
    gradient("b", "missing"),
    end("s4", 450),
    end("s2", 900),
    end("s1", 1000),
]
TERMINAL = {"kind": "terminal", "outcome": "complete", "timestamp_ns": 1000}


def write(work, version, extra=(), body=BODY, terminal=TERMINAL, contract=None):
    meta = {
        "kind": "meta",
        "schema": f"candle-graph/trace/{version}",
        "run_id": "r",
        "entrypoint": "t",
        "phase": "train",
    }
    meta |= {"capture_step": 2, "warmup_steps": 1, "tags": {"lr": "0.1"}, "capture_contract": contract or {}}
    records = [meta, *body, *extra, *([terminal] if version > 6 and terminal else [])]
    (work / "trace.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return work / "trace.jsonl"


@pytest.mark.parametrize("version", [6, 9, 10])
def test_totals_worked_out_by_hand(version, tmp_path):
    path = write(tmp_path, version)
    summary = tool.summary(path)
    assert (summary["updates"]["selected"], summary["provenance"]["phase"], summary["provenance"]["tags"]) == (
        2,
        "train",
        {"lr": "0.1"},
    )
    assert [summary["totals"][name] for name in ("wall_ns", "spans", "kernels", "peak_bytes")] == [900, 3, None, 88]
    assert [(row["name"], row["self_ns"]) for row in tool.query(path, "tree")] == [
        ("t/update", 150),
        ("t/update/forward", 300),
        ("backward", 450),
    ]
    assert [(row["key"], row["state"], row["norm"]) for row in tool.query(path, "gradients")] == [
        ("b", "missing", None),
        ("w", "present", 0.5),
    ]
    assert [(row["name"], row["bytes"]) for row in tool.query(path, "tensors")] == [("x", 64)]
    assert [(row["count"], row["total_ns"], row["max_ns"]) for row in tool.query(path, "ops")] == [(2, 100, 60)]
    assert [(row["bytes"], row["start_ns"], row["end_ns"]) for row in tool.query(path, "memory")] == [
        (64, 120, 450),
        (24, 130, None),
    ]


def test_aliases_concurrent_siblings_and_device_intervals(tmp_path):
    extra = [
        memory("alloc", "view", 140, 64, storage_id="x"),
        start("s5", "prefetch", 150),
        end("s5", 50),
        interval(9000, 100),
        interval(9050, 100),
    ]
    path = write(tmp_path, 10, extra)
    summary = tool.summary(path)
    assert (summary["totals"]["peak_bytes"], summary["devices"][0]["busy_ns"], summary["devices"][0]["idle_ns"]) == (
        88,
        150,
        None,
    )
    assert tool.by("name", tool.query(path, "spans"))["prefetch"]["depth"] == 1


def test_a_failed_capture_is_a_gap(tmp_path):
    path = write(tmp_path, 10, body=BODY[:-3], terminal=TERMINAL | {"outcome": "failed", "reason": "out of memory"})
    assert {"capture_failed", "spans_cut"} <= tool.gap_codes(tool.summary(path))


def call_edge(source, target, duration):
    return {"kind": "edge", "edge_kind": "call", "from_span": source, "to_span": target, "host_duration_ns": duration}


def labels(required, gpu=(), cpu=()):
    return {
        "contract": {
            "required_semantic_labels": required,
            "gpu_expected_semantic_labels": gpu,
            "cpu_only_semantic_labels": cpu,
        }
    }


def listed(keys, expectation="active", least=1, level="complete", **more):
    expected = [{"root": "vb", "key": key, "family": "f"} for key in keys]
    families = [{"family": "f", "expectation": expectation, "min_present": least}]
    return {
        "contract": {
            "gradients": level,
            "gradient_contract": {"manifest_sha256": "sha256:0", "expected": expected, "families": families},
        }
    } | more


BROKEN = [
    ("duplicate_span_id", 6, [start("s3", "again", 0)]),
    ("root_count", 6, [start("s9", "other", 0, None), end("s9", 1)]),
    ("measurement_count", 10, [start("s9", "other", 860, measured=True), end("s9", 1)]),
    ("open_span", 6, [start("s9", "open", 860)]),
    ("unknown_parent", 6, [start("s9", "orphan", 0, "nobody"), end("s9", 1)]),
    ("child_outside_parent", 6, [start("s9", "late", 890), end("s9", 11)]),
    ("span_cycle", 10, [start("a", "a", 5, "b"), start("b", "b", 5, "a"), end("a", 1), end("b", 1)]),
    ("unknown_span", 6, [op(0, 1, "nobody")]),
    ("children_exceed_parent", 6, [start("s9", "long", 0), end("s9", 800)]),
    ("unknown_edge_span", 6, [call_edge("s2", "nobody", 1)]),
    ("duplicate_allocation", 6, [memory("alloc", "y", 140, 24)]),
    ("unpaired_free", 9, [memory("free", "z", 140, 1)]),
    ("allocation_size_mismatch", 10, [memory("free", "y", 140, 25)]),
    ("empty_device_memory_sample", 10, [{"kind": "device_memory", "timestamp_ns": 1, "device": "cuda:0"}]),
    ("operation_outside_span", 10, [op(390, 11)]),
    ("empty_device_interval", 10, [interval(1, 0)]),
    ("unknown_call_edge_span", 10, [call_edge("s2", "nobody", 1)]),
    ("call_edge_hierarchy_mismatch", 10, [call_edge("s1", "s3", 300)]),
    ("call_edge_duration_mismatch", 10, [call_edge("s2", "s3", 301)]),
    ("empty_data_edge_endpoint", 10, [{"kind": "edge", "edge_kind": "data", "from_tensor": "", "to_tensor": "y"}]),
    ("unknown_data_edge_tensor", 10, [{"kind": "edge", "edge_kind": "data", "from_tensor": "q", "to_tensor": "y"}]),
    ("empty_gradient_event_id", 10, [gradient("c", "missing", event_id="")]),
    ("empty_gradient_parameter_key", 10, [gradient("", "missing")]),
    ("duplicate_gradient_event_id", 10, [gradient("c", "missing", event_id="g-w")]),
    ("gradient_state_norm_inconsistent", 10, [gradient("c", "zero", 0.1)]),
    ("incomplete_record", 6, [gradient("c", "enormous")]),
    ("malformed_record", 9, [{"kind": "tensor_stats"}]),
    ("unsupported_version", 7, []),
    ("missing_terminal", 10, {"terminal": None}),
    ("complete_with_failure_reason", 10, {"terminal": TERMINAL | {"reason": "why"}}),
    ("failed_without_reason", 10, {"terminal": TERMINAL | {"outcome": "failed"}}),
    ("terminal_precedes_evidence", 10, {"terminal": TERMINAL | {"timestamp_ns": 999}}),
    ("required_semantic_label_cardinality", 10, labels(["absent"])),
    ("duplicate_required_semantic_label", 10, labels(["t", "t"])),
    ("empty_semantic_label_classification", 10, labels(["t"], ["", "t"])),
    ("duplicate_semantic_label_classification", 10, labels(["t"], ["t", "t"])),
    ("unrequired_semantic_label_classification", 10, labels(["t"], ["t", "backward"])),
    ("overlapping_semantic_label_classification", 10, labels(["t"], ["t"], ["t"])),
    ("incomplete_semantic_label_partition", 10, labels(["t", "backward"], ["t"])),
    ("gradient_contract_missing", 10, {"contract": {"gradients": "complete"}}),
    ("gradient_contract_without_complete_coverage", 10, listed("wb", level="partial")),
    ("gradient_contract_invalid", 10, listed("wbw")),
    ("gradient_manifest_duplicate_key", 10, listed("wb", extra=[gradient("b", "missing", event_id="again")])),
    ("gradient_manifest_undeclared_key", 10, listed("w")),
    ("gradient_manifest_missing_key", 10, listed("wbc")),
    ("gradient_family_non_finite", 10, listed("wbc", extra=[gradient("c", "non_finite")])),
    ("gradient_active_family_below_minimum", 10, listed("wb", least=2)),
    ("gradient_inactive_family_leakage", 10, listed("wb", "inactive")),
    ("gradient_conditional_family_below_minimum", 10, listed("wb", "data_conditional", 2)),
]


@pytest.mark.parametrize(("code", "version", "change"), BROKEN, ids=[code for code, _, _ in BROKEN])
def test_each_kind_of_broken_trace_fails_with_its_code(code, version, change, tmp_path):
    path = write(tmp_path, version, **(change if isinstance(change, dict) else {"extra": change}))
    error = tool.error("summary", path)
    assert error["code"] == code and error["line"]
    if code != "unsupported_version":
        assert code in tool.gap_codes(tool.summary(path, "--salvage"))


def test_a_kept_contract_is_sound(tmp_path):
    contract = labels(["t", "backward"], ["t"], ["backward"])["contract"] | listed("wb")["contract"]
    assert tool.summary(write(tmp_path, 10, [call_edge("s2", "s3", 300)], contract=contract))["health"]["valid"]


def test_nsight_reports_are_matched_by_name_and_the_rest_is_listed(tmp_path):
    reports = tmp_path / "reports"
    reports.mkdir()
    (reports / "a.csv").write_text("Total Time (ns),Instances,Name\n700,2,gemm\n")
    (reports / "b.csv").write_text(
        "Name,Projected Start (ns),Projected Duration (ns),Orig Start (ns),Orig Duration (ns),PID,TID,NumGPUOps\n"
        ":backward,5000100,800,5000000,460,1,1,2\n:stranger,6000100,10,6000000,20,1,1,1\n"
    )
    path = write(tmp_path, 10)
    rows = tool.query(path, "nsight", "--nsight-dir", reports)
    assert {row["name"]: row["found_in"] for row in rows} == {
        "backward": "both",
        "stranger": "reports",
        "t": "trace",
        "t/update-2": "trace",
        "t/update-2/forward": "trace",
    }
    assert (rows[0]["total_ns"], rows[0]["nsight_total_ns"], rows[0]["projected_ns"]) == (450, 460, 800)
    summary = tool.summary(path, "--nsight-dir", reports)
    assert (summary["totals"]["wall_ns"], summary["totals"]["kernel_ns"]) == (900, 700)  # The clocks are not mixed.
    assert '"stranger" (reports only)' in tool.by("code", summary["gaps"])["unmatched_ranges"]["message"]
