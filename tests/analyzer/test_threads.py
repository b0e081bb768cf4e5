"""Files of many blocks give the same bytes on any number of threads, also where the quick way of parsing fails."""

import gzip
import json

import pytest

import simulate
from support import recordings, tool

COUNT = 30_000  # Of events, which then fill about twenty blocks.


def agreed(*words, status=0):
    flags = [["--format", "json", "--threads", threads] for threads in (1, 2, 7)]
    (output,) = {tool.tracegraph(*words, *each, status=status).stdout for each in flags}
    return json.loads(output)


def event(i, name='"a"', more=""):
    return f'{{"ph":"X","name":{name},"ts":{2 * i},"dur":1,"pid":1,"tid":1{more}}}'


@pytest.mark.parametrize(
    ("odd", "spans", "gaps"),
    [
        (lambda i: event(i, name='"' + '},{\\"ph\\":' * 3000 + '"'), COUNT, {}),  # It looks like the end of an event.
        (lambda i: event(i, more=',"args":{"a":[' + '{"ph":1},' * 3000 + "{}]}"), COUNT, {}),
        (lambda i: event(i, name='"say "hi" twice"'), COUNT, {"repaired_input": 30}),
        (lambda i: event(i, name='"tab\there"'), COUNT, {"repaired_input": 30}),
        (lambda _: '{"ph":"X","name":"no time"}', COUNT - 30, {"bad_rows": 30}),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_chrome_trace_with_odd_events(odd, spans, gaps, pack, tmp_path):
    events = ",\n".join(odd(i) if i % 1000 == 999 else event(i) for i in range(COUNT))
    (tmp_path / "trace").write_bytes(pack(f'{{"traceEvents":[{events}],"after":[{event(0)},{event(1)}]}}'.encode()))
    summary = agreed("summary", tmp_path / "trace", "--whole")
    assert summary["totals"]["spans"] == spans
    assert {gap["code"]: gap["count"] for gap in summary["gaps"] if gap["code"][:3] != "no_"} == gaps


def test_a_dump_and_the_line_of_its_fault(tmp_path):
    simulate.write(simulate.Job(ranks=1, layers=400), tmp_path)
    (dump,) = tool.dumps(tmp_path)
    lines = dump.read_text().splitlines(keepends=True)
    assert dump.stat().st_size > 1e6
    assert agreed("summary", dump, "--whole")["totals"]["kernels"] == sum('"kernel"' in line for line in lines)
    lines[-100] = lines[-100][:20] + "\n"
    dump.write_text("".join(lines))
    assert agreed("summary", dump, status=3)["error"]["line"] == len(lines) - 99


@pytest.mark.parametrize("source", recordings.TIMELINES)
def test_recordings(source):
    assert agreed("summary", recordings.path(source))["health"]["valid"]
