"""A small dump, broken in each way that the analyzer knows."""

import json
import random

import pytest

from support import tool

HEADER = {
    "kind": "header",
    "schema": "tracegraph/dump/1",
    "mode": "whole",
    "start_ns": 0,
    "end_ns": 1000,
    "device_tracing": True,
}


def span(id, start, end, **more):
    return {"kind": "span", "id": id, "tid": 1, "name": 1, "start_ns": start, "end_ns": end} | more


SOUND = [
    {"kind": "name", "id": 1, "text": "work"},
    span(1, 0, 100),
    span(2, 10, 50, parent=1),
    {"kind": "call", "tid": 1, "name": 1, "correlation": 1, "start_ns": 20, "end_ns": 25},
    {"kind": "kernel", "name": 1, "correlation": 1, "device": 0, "start_ns": 30, "end_ns": 130},
]
END = '{"kind":"end","reason":"exit"}\n'


def text(records, sealed=None, header=HEADER):
    seal = {"kind": "seal", "records": sealed or len(records) + 1, "losses": {}}
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in [header, *records, seal])


def write(tmp_path, content):
    path = tmp_path / "small.tracegraph.jsonl"
    path.write_text(content)
    return path


@pytest.mark.parametrize(
    ("code", "records"),
    [
        ("malformed_record", ['{"kind":"span","id":']),
        ("malformed_record", ['{"kind":"mark"} trailing']),
        ("malformed_record", [span(3, "soon", 60)]),
        ("malformed_record", [span(3, 0, 2**63 - 1)]),
        ("incomplete_record", [{"kind": "call", "name": 1, "start_ns": 0, "end_ns": 1}]),
        ("open_span", [span(3, 60, None)]),
        ("inconsistent_times", [span(3, 70, 60)]),
        ("inconsistent_times", [{"kind": "kernel", "name": 1, "start_ns": 9, "end_ns": 8}]),
        ("unknown_name", [{"kind": "mark", "tid": 1, "name": 5, "time_ns": 0}]),
        ("duplicate_span_id", [span(2, 60, 70)]),
        ("unknown_parent", [span(3, 60, 70, parent=9)]),
        ("span_cycle", [span(3, 60, 70, parent=4), span(4, 60, 70, parent=3)]),
        ("span_cycle", [span(3, 60, 70, parent=3)]),
        ("child_outside_parent", [span(3, 60, 101, parent=1)]),
        ("parent_on_other_thread", [span(3, 60, 70, parent=1, tid=2)]),
    ],
)
def test_each_fault_fails_with_its_code_and_line_and_can_be_salvaged(code, records, tmp_path):
    path = write(tmp_path, text(SOUND + records) + END)
    error = tool.error("summary", path)
    assert (error["code"], error["line"]) == (code, 7) and "line 7" in error["message"]
    summary = tool.summary(path, "--salvage")
    assert code in tool.gap_codes(summary) and not summary["health"]["valid"]
    assert (summary["totals"]["spans"], summary["totals"]["kernel_ns"]) == (2, 100)


@pytest.mark.parametrize(
    ("code", "content"),
    [
        ("unsealed_capture", text(SOUND)[:-20]),
        ("missing_records", text(SOUND, sealed=9)),
        ("unsupported_version", text(SOUND, header=HEADER | {"schema": "tracegraph/dump/2"})),
        ("missing_header", text(SOUND)[:70]),
        ("malformed_record", text(SOUND) + END + text(SOUND)),
    ],
)
def test_faults_of_the_whole_file(code, content, tmp_path):
    assert tool.error("summary", write(tmp_path, content))["code"] == code


@pytest.mark.parametrize(
    ("code", "content"),
    [
        ("no_clean_exit", text(SOUND)),
        ("torn_tail", text(SOUND) + '{"kind":"update","number":2,"sta'),
        ("unknown_records", text([*SOUND, {"kind": "novelty", "id": "any"}], sealed=6) + END),
        ("unknown_records", text([SOUND[0] | {"colour": [1, {"a": 2}]}, *SOUND[1:]]) + END),
        ("spans_cut", text([SOUND[0], SOUND[1] | {"cut": "end"}, *SOUND[2:]]) + END),
    ],
)
def test_what_is_only_missing_is_a_gap(code, content, tmp_path):
    summary = tool.summary(write(tmp_path, content))
    assert summary["health"]["valid"] and tool.gap_codes(summary) == {code, "no_allocations"}
    assert summary["totals"]["wall_ns"] == 130


def test_order_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    expected = tool.summary(write(tmp_path, text(SOUND) + END))
    for seed in range(5):
        shuffled = [
            dict(random.Random(seed).sample(list(record.items()), len(record)))
            for record in random.Random(seed).sample(SOUND, 5)
        ]
        assert tool.summary(write(tmp_path, "\ufeff" + (text(shuffled) + END).replace("\n", "\r\n\r\n"))) == expected


def test_the_simulated_stamp_shows_everywhere(tmp_path):
    path = write(tmp_path, text(SOUND, header=HEADER | {"simulated": True}) + END)
    assert tool.summary(path)["provenance"]["simulated"] and tool.document("query", path, "--kind", "api")["simulated"]
    assert "SIMULATED" in tool.tracegraph("summary", path).stdout
    assert "SIMULATED" in tool.tracegraph("query", path, "--kind", "api").stdout
