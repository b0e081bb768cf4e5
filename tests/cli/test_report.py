"""`report`, and the bounds on it and on `summary`."""

import json
import os
import shlex
import sys

import pytest
from markdown_it import MarkdownIt

from support import tool

MARKUP = "a|b `c` **d** [e](http://f) <img src=x onerror=y> \x1b[2J\n# h &amp; _i_ \\|"


def write_trace(path, names, ranks=1):
    """One stall, one kernel and one wait under each name."""
    path.mkdir()
    for rank in range(ranks):
        events = []
        for i, name in enumerate(names):
            at, host, args = 5000 * i, {"ph": "X", "pid": 1, "tid": 1}, {"correlation": i + 1, "stream": 7, "device": 0}
            events += [
                host | {"cat": "user_annotation", "name": name, "ts": at, "dur": 5000},
                host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 2000, "dur": 5, "args": args},
                {
                    "ph": "X",
                    "pid": 0,
                    "tid": 7,
                    "cat": "kernel",
                    "name": name,
                    "ts": at + 2010,
                    "dur": 1500,
                    "args": args,
                },
                host | {"cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "ts": at + 2020, "dur": 1495},
            ]
        info = {"rank": rank, "world_size": ranks}
        (path / f"{rank}.json").write_text(json.dumps({"distributedInfo": info, "traceEvents": events}))
    return path


def test_both_files_hold_the_same_packet(tmp_path):
    trace = write_trace(tmp_path / "in", ["load", "train"])
    result = tool.tracegraph("report", trace, "--json", tmp_path / "p.json", "--markdown", tmp_path / "p.md")
    packet, markdown = json.loads((tmp_path / "p.json").read_text()), (tmp_path / "p.md").read_text()
    assert result.stdout == "" and packet == tool.document("report", trace)
    assert markdown == tool.tracegraph("report", trace).stdout
    assert packet["findings"] and all(finding["id"] in markdown for finding in packet["findings"])
    assert packet["totals"] == tool.summary(trace)["totals"]
    assert tool.error("report", trace, "--json", trace / "0.json", status=2)["code"] == "output_is_input"


def test_names_stay_text_in_markdown(tmp_path):
    markdown = tool.tracegraph("report", write_trace(tmp_path / "in", [MARKUP])).stdout
    html = MarkdownIt().enable("table").render(markdown)
    assert "\x1b" not in markdown and not [tag for tag in ("<img", "<a ", "<em>", "<h1", "<strong>d") if tag in html]
    assert (
        r"a|b `c` **d** [e](http:\/\/f) &lt;img src=x onerror=y&gt;"
        in html.split("<summary>Spans")[1].split("</table>")[0]
    )


@pytest.mark.parametrize("letter", ["n", "\x01", "\U0001f600", "' "])
@pytest.mark.parametrize(("count", "length", "ranks"), [(12, 3000, 70), (12, 35, 2), (400, 150, 1)])
def test_outputs_are_bounded_whatever_the_input(letter, count, length, ranks, tmp_path):
    trace = write_trace(tmp_path / "in", [f"{i}{letter * length}" for i in range(count)], ranks)
    assert len(tool.tracegraph("summary", trace).stdout.splitlines()) <= 60
    for command, bound in (("summary", 16), ("report", 256)):
        assert len(tool.tracegraph(command, trace, "--format", "json").stdout.encode()) <= bound * 1024
        tool.document(command, trace)


def test_each_cut_list_says_how_to_page_on(tmp_path):
    packet = tool.document("report", write_trace(tmp_path / "in", [f"span{i}" for i in range(45)]), "--whole")
    assert {"spans", "kernels", "critical_path", "idle", "syncs", "launches"} <= set(packet["cut"])
    for field, cut in packet["cut"].items():
        rest = tool.document(*shlex.split(cut["more"])[1:])
        assert rest["total"] == len(packet[field]) + cut["rows"] and rest["offset"] == len(packet[field])
    on_path = sum(row["critical_ns"] for row in packet["critical_path"]) + packet["cut"]["critical_path"]["critical_ns"]
    assert on_path == packet["totals"]["wall_ns"]


def test_coverage_says_what_is_missing_and_why(tmp_path):
    coverage = tool.by("evidence", tool.summary(write_trace(tmp_path / "in", ["a"]))["coverage"])
    assert (coverage["device_work"]["state"], coverage["gradients"]["state"]) == ("complete", "unavailable")
    assert coverage["gradients"]["reason"] == "no gradient was recorded"


SPINNERS = """
import hashlib, nvtx, os, sys, threading, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
def spin(data=bytes(1 << 24)):
    while True:
        hashlib.sha256(data)
for i in range(6):
    threading.Thread(target=spin if i < int(sys.argv[1]) else threading.Event().wait, daemon=True).start()
for _ in range(7):
    with nvtx.annotate("step"):
        time.sleep(0.1)
"""


@pytest.mark.parametrize("busy", [4, 1])
def test_a_real_process_with_more_busy_threads_than_cores_is_flagged(busy, tmp_path):
    tool.require(os.path.exists("/proc/self/schedstat"), "a kernel with scheduler statistics")
    tool.tracegraph("run", "-o", tmp_path, "--", sys.executable, "-c", SPINNERS, busy)
    assert ("oversubscribed" in tool.by("code", tool.query(tmp_path, "findings"))) == (busy > 1)
