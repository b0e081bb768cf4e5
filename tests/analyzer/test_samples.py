"""Lines from the samples of Python's stacks, in dumps that are written by hand. Times are in milliseconds."""

import json

import pytest

from support import tool

MS = 1_000_000
# Each is a line and a function, and `main` calls them all from line 2.
STACKS = {"prepare": (10, "prepare"), "compute": (20, "compute"), "more": (21, "compute")}


def dump(folder, spans, samples):
    """`spans` are (name, start, end). `samples` are (time, stack), or with a wait for the GIL (time, stack, wait)."""
    names = {name: number for number, name in enumerate({name for name, _, _ in spans}, 1)}
    ids = {name: number for number, name in enumerate(STACKS, 2)}
    records = [{"kind": "name", "id": number, "text": name} for name, number in names.items()]
    for number, (name, start, end) in enumerate(spans, 1):
        records.append(
            {"kind": "span", "id": number, "tid": 1, "name": names[name], "start_ns": start * MS, "end_ns": end * MS}
        )

    def probe(time, kind, **fields):
        records.append({"kind": "probe", "tid": 2, "time_ns": time * MS, "text": f"{kind} {json.dumps(fields)}"})

    probe(0, "stack", id=1, file="train.py", line=2, function="main")
    for name, (line, function) in STACKS.items():
        probe(0, "stack", id=ids[name], caller=1, file="train.py", line=line, function=function)
    last, sent = 0, None
    for time, stack, *waits in samples:
        wait = sum(waits)
        pause = time - wait - last
        if stack != sent:
            age = time * MS if sent is None else wait * MS + pause * MS // 2
            probe(time, "sample", tid=1, stack=ids[stack], state="running", age_ns=age)
        probe(time, "sampling", wait_ns=wait * MS, pause_ns=pause * MS)
        last, sent = time, stack
    header = {"kind": "header", "schema": "tracegraph/dump/1", "mode": "whole", "start_ns": 0}
    lines = [header | {"end_ns": max(end for _, _, end in spans) * MS}, *records]
    lines += [{"kind": "seal", "records": len(lines), "losses": {}}, {"kind": "end", "reason": "exit"}]
    path = folder / "sampled.tracegraph.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def host_times(path, *flags):
    return {row["line"]: row["host_ns"] / MS for row in tool.query(path, "sources", *flags)}


def finding_on(path, name):
    (found,) = (row for row in tool.query(path, "findings") if row["message"].startswith(f'"{name}"'))
    return found


def turns(count):
    return [span for at in range(0, 17 * count, 17) for span in (("prepare", at, at + 4), ("compute", at + 4, at + 17))]


def test_a_span_shorter_than_the_pause_gets_only_the_samples_taken_in_it(tmp_path):
    samples = [(time, "prepare" if time % 17 < 4 else "compute") for time in range(1, 340, 12)]
    path = dump(tmp_path, turns(20), samples)
    assert host_times(path, "--select", "prepare") == {10: 20 * 4}
    assert host_times(path, "--select", "compute") == {20: 20 * 13}
    assert finding_on(path, "prepare")["message"].endswith("100% of that is in prepare (train.py:10)")


def test_a_span_that_every_sample_missed_has_no_line(tmp_path):
    path = dump(tmp_path, turns(20), [(time, "compute") for time in range(10, 340, 17)])
    assert host_times(path, "--select", "prepare") == {} and finding_on(path, "prepare")["source"] is None
    gap = tool.by("code", tool.document("query", path, "--kind", "sources", "--select", "prepare")["gaps"])[
        "no_sources"
    ]
    assert "--steps 20" in gap["advice"]


def test_the_long_pause_after_running_code_is_not_given_to_what_follows(tmp_path):
    """The stack changes at 24 ms, half way between two samples."""
    samples = [(6, "compute"), (18, "compute"), *((time, "prepare") for time in (30, 33, 36, 39))]
    assert host_times(dump(tmp_path, [("work", 0, 40)], samples)) == {20: 24, 10: 16}


def test_a_long_span_has_no_share_in_the_short_ones_around_it(tmp_path):
    spans = [span for at in (0, 50, 100) for span in (("prepare", at, at + 10), ("compute", at + 10, at + 50))]
    samples = [(5, "prepare"), *((time, "compute") for time in (20, 40, 70, 90, 120, 140))]
    assert host_times(dump(tmp_path, spans, samples)) == {10: 30, 20: 120}


@pytest.mark.parametrize(
    ("samples", "line", "words"),
    [
        ([(12, "compute")], 20, "its few stack samples are in"),
        ([(2, "compute"), (14, "more")], 21, "its few stack samples are in"),
        ([(2, "compute"), (14, "prepare")], 2, "its few stack samples are in"),
        ([(5, "compute"), (10, "compute"), (15, "compute"), (20, "prepare")], 20, "83% of that is in"),  # 17.5 of 21
        ([(1, "prepare"), (20, "compute", 16)], 20, "88% of that is in"),  # 18.5 of 21
    ],
)
def test_one_or_two_samples_name_only_what_they_agree_on(samples, line, words, tmp_path):
    found = finding_on(dump(tmp_path, [("work", 0, 21)], samples), "work")
    assert found["source"]["line"] == line and words in found["message"]


def test_neither_a_sliver_nor_a_later_sample_outvotes_one_in_the_bulk_of_a_span(tmp_path):
    spans = [("work", 0, 1), ("other", 1, 3), ("work", 3, 23), ("other", 23, 25), ("rest", 25, 30)]
    samples = [(0, "prepare"), (12, "compute"), (27, "prepare", 5)]
    assert finding_on(dump(tmp_path, spans, samples), "work")["source"]["line"] == 20


def test_a_call_that_holds_the_gil_is_the_line_of_a_range_that_it_opens(tmp_path):
    spans = [("work", 0, 104), ("native", 3, 100)]
    path = dump(tmp_path, spans, [(1, "prepare"), (101, "compute", 96)])
    assert host_times(path, "--select", "native") == {20: 97}
