"""PyTorch's, JAX's and other Chrome traces, and our exports."""

import gzip
import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from support import recordings, tool
from support.script import Script


def kineto(name):
    return recordings.path(f"kineto/{name}.json.gz")


# Unions of every kernel, copy and fill, in microseconds, computed apart from any tool.
@pytest.mark.parametrize(
    ("name", "busy", "compute", "comm"),
    [
        ("v100_dlrm_8ranks/rank0", "6590", "1034", "5798"),
        ("recsys_2of128ranks/rank0", "547656", "210348", "396199"),
        ("recsys_2of128ranks/rank1", "580050", "272004", "379053"),
        ("a100_ddp_nccl_rank0of2", "157500.014", "116046.564", "46876.493"),
        ("a100_compile_rank0of16", "438424", "211484", "187870"),
        ("mi300x_ddp_rccl_rank0of8", "84002.056", "26174.953", "71516.523"),
        ("a100_alexnet_sync", "49758", "10678", "0"),
        ("v100_train_ns", "472454.441", "468739.037", "0"),
        ("v100_resnet50_old_categories", "653527", "640793", "0"),
        ("qwen_pair/h100", "45647.300", "45644.932", "0"),
        ("rtx5080_pair/baseline_eager", "6084.575", "6084.575", "0"),
        ("rtx5080_pair/candidate_cudagraph", "8618.910", "8449.727", "0"),
    ],
)
def test_busy_compute_and_communication_to_the_nanosecond(name, busy, compute, comm):
    (device,) = tool.summary(kineto(name), "--whole")["devices"]
    assert [device["busy_ns"], device["compute_ns"], device["comm_ns"]] == [
        Decimal(time) * 1000 for time in (busy, compute, comm)
    ]


def test_jax_equals_the_figures_that_tracelens_publishes():
    summary = tool.summary(kineto("jax_mi300x_conv"), "--whole")
    devices = tool.by("device", summary["devices"])
    assert (devices[7]["compute_ns"], devices[0]["exposed_copy_ns"]) == (3_586_493, 889_028)
    assert "work_without_launch" not in tool.gap_codes(summary)
    assert (
        tool.summary(kineto("jax_mi300x_conv"))["updates"]["basis"] == "repeating_launches"
    )  # Its ranges are JAX's own.


def test_another_accelerator_equals_the_figure_that_hta_asserts():
    kernels = tool.by("name", tool.query(kineto("mtia_train_large"), "kernels", "--whole"))
    assert kernels["add-dtype_Float"]["total_ns"] == pytest.approx(
        77_283_000, rel=0.01
    )  # HTA rounds each event inwards.


@pytest.mark.parametrize(
    ("name", "peak"),
    [
        ("qwen_pair/h100", 2_088_508_416),
        ("qwen_pair/mi300x", 2_219_047_936),
        ("rtx5080_pair/baseline_eager", 236_354_048),
        ("h100_forward_stack_memory", 94_398_464),
    ],
)
def test_peak_tensor_memory(name, peak):
    assert tool.summary(kineto(name), "--whole")["totals"]["peak_bytes"] == peak


@pytest.mark.parametrize("trace", recordings.KINETO)
def test_every_trace_is_read_whole_and_its_steps_are_found(trace):
    path = recordings.path(trace)
    events = [
        event for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"] if event.get("ph") == "X"
    ]
    categories = Counter(event.get("cat") for event in events)
    steps = [
        event for event in events if event["name"].startswith("ProfilerStep") and event["cat"] != "gpu_user_annotation"
    ]
    summary = tool.summary(path)
    assert not tool.gap_codes(summary) & {"bad_rows", "repaired_input", "untimed_work"}
    if steps:
        assert (summary["updates"]["marker"], summary["updates"]["count"]) == ("ProfilerStep", len(steps))
    else:
        operators = {event["name"] for event in events if event.get("cat") == "cpu_op"}
        assert summary["updates"]["marker"] not in operators
    if None not in categories:
        assert tool.summary(path, "--whole")["totals"]["spans"] == sum(
            categories[name] for name in ("cpu_op", "user_annotation", "Operator")
        )
        assert sum(row["count"] for row in tool.query(path, "frames", "--whole")) == categories["python_function"]


def test_a_step_that_only_queues_a_graph_takes_as_long_as_the_graph():
    totals = tool.summary(kineto("rtx5080_pair/candidate_cudagraph"))["totals"]
    assert totals["wall_ns"] == pytest.approx(900_000, rel=0.03) and totals["host_ns"] < 300_000


def test_a_folder_is_a_run_of_ranks_and_an_execution_trace_is_refused():
    assert [device["rank"] for device in tool.summary(recordings.path("kineto/v100_dlrm_8ranks"))["devices"]] == list(
        range(8)
    )
    assert "execution trace" in tool.error("summary", kineto("execution_trace/add_et"))["message"]
    assert tool.summary(recordings.path("kineto/execution_trace"))["totals"]["kernels"] == 4


def test_shapes_are_kept_and_the_order_of_events_changes_nothing(tmp_path):
    path = kineto("rtx5080_pair/baseline_eager")
    assert json.loads(tool.query(path, "slowest", "--select", "aten::addmm")[0]["attributes"]["sizes"])
    trace = json.loads(gzip.decompress(path.read_bytes()), parse_float=str)  # Numbers as text are read too.
    random.Random(1).shuffle(trace["traceEvents"])
    (tmp_path / "shuffled").write_text(json.dumps(trace))
    for kind in ("tree", "kernels", "updates", "frames"):
        assert tool.query(tmp_path / "shuffled", kind) == tool.query(path, kind)


def written(tmp_path, content):
    (tmp_path / "trace").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "trace"


def event(name, ts="1", dur="2", args="{}"):
    return f'{{"ph": "X", "name": "{name}", "pid": 1, "tid": 1, "ts": {ts}, "dur": {dur}, "args": {args}}}'


def spans(path, *flags):
    return {row["path"]: row["total_ns"] for row in tool.query(path, "spans", "--whole", *flags)}


def test_begin_end_events_in_an_array_that_was_never_closed(tmp_path):
    events = [("B", "outer", 0), ("B", "inner", 1), ("E", "", 3.5), ("E", "", 10), ("E", "", 11), ("B", "open", 4)]
    text = "[" + "".join(
        json.dumps({"ph": ph, "name": name, "ts": ts, "pid": 1, "tid": "main"}) + ",\n" for ph, name, ts in events
    )
    path = written(tmp_path, text)
    assert spans(path) == {"outer": 10_000, "outer/inner": 2500, "outer/open": 6000}
    assert tool.gap_codes(tool.summary(path)) == {"unmatched_pops", "spans_cut", "no_device_data"}


def test_decimal_times_keep_every_nanosecond(tmp_path):
    events = [event("a", "1712195495519689.047", "6.8899999999999997"), event("b", "1712195495519699.048", "1e-3")]
    path = written(tmp_path, f'{{"traceEvents": [{",".join(events)}], "baseTimeNanoseconds": 5}}')
    assert [(row["start_ns"], row["duration_ns"]) for row in tool.query(path, "slowest")] == [(0, 6890), (10_001, 1)]
    assert tool.summary(path)["provenance"]["base_ns"] == "1712195495519689052"


@pytest.mark.parametrize(
    ("broken", "name"),
    [
        (event('say "hi", twice').encode(), 'say "hi", twice'),
        (event('odd " one').encode(), 'odd " one'),
        (event("tab\there\nand").encode(), "tab\there\nand"),
        (event("C:\\Users \\ud800").encode(), "C:\\Users \\ud800"),
        (event("caf\xe9").encode("latin-1"), "caf\ufffd"),
        (event("nan", args='{"loss": NaN, "rate": -inf, "none": , "ok": false}').encode(), "nan"),
    ],
)
def test_invalid_json_is_repaired_and_reported(broken, name, tmp_path):
    path = written(tmp_path, b'{"traceEvents": [' + broken + b",\n" + event("next", "5").encode() + b"]}")
    assert [row["text"] for row in tool.query(path, "slowest")] == [name, "next"]
    assert tool.by("code", tool.summary(path)["gaps"])["repaired_input"]["count"] == 1


def test_a_bad_event_costs_that_event(tmp_path):
    path = written(tmp_path, f"[{event('a')}, {event('b', ts='null')}, {event('c', dur='-1')}, 7, {event('d', '5')}]")
    assert set(spans(path)) == {"a", "d"}
    assert tool.by("code", tool.summary(path)["gaps"])["bad_rows"]["count"] == 3


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_names_its_byte_and_salvage_keeps_what_came_before(pack, tmp_path):
    whole = pack(('{"traceEvents": [' + ",".join(event(f"e{i}", str(3 * i)) for i in range(20_000)) + "]}").encode())
    path = written(tmp_path, whole[: len(whole) // 2])
    error = tool.error("summary", path)
    assert error["code"] == "truncated_input" and (pack is not bytes or f"byte {len(whole) // 2}" in error["message"])
    assert 9000 < tool.summary(path, "--whole", "--salvage")["totals"]["spans"] < 11_000


def test_overlapping_work_on_the_highest_stream_is_exported_to_a_new_track():
    exported = tool.tracegraph("export", tool.ROOT / "tests/fuzz/seeds/chrome/highest_stream", "--to", "chrome").stdout
    tracks = {event["tid"] for event in json.loads(exported)["traceEvents"] if event["ph"] == "X"}
    assert len(tracks) == 2 and min(tracks) > 0


def test_an_absurd_total_of_memory_does_not_wrap_around():
    summary = tool.summary(tool.ROOT / "tests/fuzz/seeds/chrome/highest_total", "--whole")
    assert 1 << 50 < summary["totals"]["peak_bytes"] < 1 << 62


def test_a_trace_past_four_gigabytes_is_streamed(tmp_path):
    filler = gzip.compress(
        (event("Trace", args=json.dumps({"pad": "x" * (1 << 20)})).replace('"X"', '"C"') + ",").encode()
    )
    path = written(
        tmp_path, gzip.compress(b'{"traceEvents": [') + filler * 4200 + gzip.compress(f"{event('last')}]}}".encode())
    )
    assert tool.summary(path, "--threads", 2, **tool.capped(mebibytes=300))["spans"][0]["path"] == "last"


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_a_chrome_export_reads_back_with_the_same_spans_work_and_attribution(source, tmp_path):
    tool.tracegraph("export", recordings.path(source), "--to", "chrome", "--output", tmp_path / "out.json")
    for kind in ("spans", "kernels", "copies"):
        # An export holds no Python frames, and so no sources.
        exported, original = (
            [row | {"source": None} for row in tool.query(path, kind, "--whole")]
            for path in (tmp_path / "out.json", recordings.path(source))
        )
        assert exported == original


def test_exports_of_a_dump(tmp_path):
    script = Script()

    def body(_):
        with script.range("a;b"):
            script.launch("_Z1kv")
            script.launch("_Z1kv")  # It overlaps the first on their stream.

    folder = script.steps(6, body).play(tmp_path).folder
    events = json.loads(tool.tracegraph("export", folder, "--to", "chrome").stdout)["traceEvents"]

    def places(key, value):
        return [(each["pid"], each["tid"], each["ts"]) for each in events if each.get(key) == value]

    assert places("ph", "s") == places("cat", "cuda_runtime") and places("ph", "f") == places("cat", "kernel")
    assert len({tid for _, tid, _ in places("cat", "kernel")}) == 2
    assert tool.tracegraph("export", folder, "--to", "folded").stdout == "step 2000\nstep;a:b 6000\n"
    assert tool.tracegraph("export", folder, "--to", "folded", "--weight", "device").stdout == "step;a:b;k 20000\n"
