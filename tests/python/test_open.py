"""`tracegraph.open`, and the tables in CSV, SQL and pandas."""

import csv
import io
import os
import signal
import sqlite3
import sys

import pandas
import pytest

from support import processes, pytorch, recordings, runs, tool

sys.path.append(str(pytorch.PACKAGE))
import tracegraph

DEVICE = tool.FIXTURES / "device.tracegraph.jsonl"
# A table, its query kind, and the column that is added up.
TABLES = [
    ("steps", "steps", "host_ns"),
    ("spans", "slowest", "duration_ns"),
    ("calls", "calls", "duration_ns"),
    ("kernel_runs", "kernel-runs", "duration_ns"),
    ("allocations", "memory", "bytes"),
    ("findings", "findings", "gain_ns"),
]
csv.field_size_limit(1 << 30)


def as_csv(path, kind, *flags):
    text = tool.tracegraph("query", path, "--kind", kind, "--format", "csv", *flags, text=False, errors=None).stdout
    return list(csv.DictReader(io.StringIO(text.decode(), newline="")))


def test_each_answer_is_the_commands(tmp_path):
    for name, time in (("before", 2000), ("after", 1000)):
        runs.training([time] * 12).save(tmp_path / f"{name}.json")
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    with tracegraph.open(before, steps=3, step=4) as trace:
        flags = ("--update", 4, "--updates", 3)
        assert trace.summary() == tool.summary(before, *flags)
        assert trace.query("calls", select="Sync").rows == tool.query(before, "calls", "--select", "Sync", *flags)
        expected = tool.document("whatif", before, "--try", "no-syncs", "--scale", "gemm=0.5", *flags)
        assert trace.whatif("no-syncs", scale={"gemm": 0.5}) == expected
        assert trace.compare(after) == tool.document("compare", before, after, *flags)
    assert tracegraph.open(before).compare(tracegraph.open(after))["verdict"] == "improved"


def test_a_trace_is_read_once_and_its_process_ends_with_it(tmp_path):
    runs.training([1000] * 80).save(tmp_path / "trace.json")
    others = set(processes.children(os.getpid()))
    trace = tracegraph.open(tmp_path / "trace.json", whole=True)
    (tmp_path / "trace.json").unlink()
    assert len(trace.query("kernel-runs").rows) == 81 and trace.summary()["totals"]["kernels"] == 81
    del trace
    assert set(processes.children(os.getpid())) == others


def test_a_path_that_is_not_utf_8_is_refused_with_a_way_out(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.json")
    runs.training([1000] * 5).save(tmp_path / "trace.json").rename(path)
    with pytest.raises(tracegraph.Error, match=r"/caf\\xe9\.json is not UTF-8.*a link"):
        tracegraph.open(path)
    (tmp_path / "café.json").symlink_to(path)
    assert tracegraph.open(tmp_path / "café.json", whole=True).summary()["totals"]["kernels"] == 6


def test_errors_carry_their_code_and_leave_the_trace_usable(tmp_path):
    def code(action):
        with pytest.raises(tracegraph.Error) as raised:
            action()
        return raised.value.code

    (tmp_path / "notes.txt").write_text("hello")
    assert code(lambda: tracegraph.open(tmp_path / "notes.txt")) == "unknown_format"
    assert code(lambda: tracegraph.open(DEVICE, step=99)) == "no_such_update"
    assert code(lambda: tracegraph.open(DEVICE, hole=True)) == "usage"
    trace = tracegraph.open(DEVICE)
    assert code(lambda: trace.query("kernals")) == "unknown_kind"
    os.kill(trace._analyzer._process.pid, signal.SIGKILL)
    assert code(trace.summary) == "analyzer_failed" and trace.summary()["totals"]["kernels"] == 2


def test_every_kind_has_proper_types_and_goes_to_parquet(tmp_path):
    trace = tracegraph.open(tool.FIXTURES / "torch.tracegraph.jsonl")
    for case in tool.schema("query")["allOf"]:
        frame = trace.query(case["if"]["properties"]["kind"]["const"]).to_pandas()
        frame.to_parquet(tmp_path / "rows.parquet")
        assert pandas.read_parquet(tmp_path / "rows.parquet").shape == frame.shape and len(frame.columns) > 2
    types = trace.query("steps").to_pandas().dtypes
    assert [str(types[name]) for name in ("wall_ns", "state", "selected")] == ["Int64", "string", "boolean"]


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_sql_csv_pandas_and_json_have_the_same_totals(source, tmp_path):
    path = recordings.path(source)
    tool.tracegraph("export", path, "--to", "sqlite", "--output", tmp_path / "run.db")
    database, trace = sqlite3.connect(tmp_path / "run.db"), tracegraph.open(path)
    for table, kind, column in TABLES:
        result = trace.query(kind)
        total = (len(result.rows), sum(row[column] or 0 for row in result.rows))
        assert database.execute(f"select count(*), coalesce(sum({column}), 0) from {table}").fetchone() == total
        assert (len(frame := result.to_pandas()), frame[column].sum()) == total
        if table == "kernel_runs":
            rows = as_csv(path, kind)
            assert (len(rows), sum(int(row[column]) for row in rows)) == total
            assert total[1] == (trace.summary()["totals"]["kernel_ns"] or 0)


def test_the_calls_add_up_to_nsights_own_report():
    rows = as_csv(recordings.export("mnist-before"), "calls", "--whole", "--select", "cudaMemcpyAsync")
    expected = tool.by("Name", recordings.report("mnist-before", "cuda_api_sum"))["cudaMemcpyAsync"]
    assert (len(rows), sum(int(row["duration_ns"]) for row in rows)) == (
        int(expected["Num Calls"]),
        int(expected["Total Time (ns)"]),
    )


def test_names_stay_text_in_csv_and_sql(tmp_path):
    formulas = ["=cmd|' /C calc'!A0", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    plain = ['a,"b"\nc', "'); drop table spans; --", "x;=1", "ünï"]
    runs.training([1000] * 10, {i: (name, 50) for i, name in enumerate(formulas + plain)}).save(tmp_path / "t.json")
    texts = {row["text"] for row in as_csv(tmp_path / "t.json", "slowest", "--whole")}
    assert texts >= {*plain, *(f"'{name}" for name in formulas)} and not texts & set(formulas)
    tool.tracegraph("export", tmp_path / "t.json", "--whole", "--to", "sqlite", "-o", tmp_path / "t.db")
    database = sqlite3.connect(tmp_path / "t.db")
    assert {text for (text,) in database.execute("select text from spans")} >= {*formulas, *plain}
    assert (
        "-- Its time on the GPU."
        in database.execute("select sql from sqlite_master where name = 'kernel_runs'").fetchone()[0]
    )
