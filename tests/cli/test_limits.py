"""The limits that the manual gives, each tried under a cap on memory and processor time.

Those of the capture are in tests/inject/test_faults.py, and those of the page in tests/viewer.
"""

import gzip
import json
import struct

import pytest

import simulate
from support import tool
from support.traces import Kineto

CAP = tool.capped(mebibytes=700, seconds=60)
HEADER = (tool.FIXTURES / "device.tracegraph.jsonl").read_bytes().splitlines(keepends=True)[0]
BEGINNINGS = {
    "dump": HEADER,
    "chrome": b'[{"ph":"X","name":"a","ts":0,"dur":2,"pid":1,"tid":1},',
    "candle": (tool.ROOT / "tests/fuzz/seeds/candle/version10").read_bytes().splitlines(keepends=True)[0],
    "digest": (tool.FIXTURES / "ranks.digest.jsonl").read_bytes().splitlines(keepends=True)[0],
    "reports": b"Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name\n",
}


def bomb(folder, beginning, filler, mebibytes):
    (folder / "bomb").write_bytes(gzip.compress(beginning) + gzip.compress(filler * (1 << 20)) * mebibytes)
    return folder / "bomb"


def chrome(folder, spans):
    events = [
        {"ph": "X", "name": name, "ts": start, "dur": length, "pid": 1, "tid": 1} for name, start, length in spans
    ]
    (folder / "trace.json").write_text(json.dumps(events))
    return folder / "trace.json"


@pytest.mark.parametrize("beginning", BEGINNINGS.values(), ids=BEGINNINGS)
def test_an_endless_record(beginning, tmp_path):
    assert (
        tool.error("summary", bomb(tmp_path, beginning + b'{"name":"', b"x", 2000), **CAP)["code"] == "record_too_large"
    )


@pytest.mark.parametrize("beginning", [*BEGINNINGS.values(), b"SQLite format 3\0"], ids=[*BEGINNINGS, "sqlite"])
def test_an_endless_input(beginning, tmp_path):
    path = bomb(tmp_path, beginning, b"\n", 2000)
    assert (
        tool.error("summary", path, "--max-input", "10M", env={"TMPDIR": tmp_path}, **CAP)["code"] == "input_too_large"
    )
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("beginning", BEGINNINGS.values(), ids=BEGINNINGS)
def test_endless_garbage_is_refused_before_the_limit_on_input(beginning, tmp_path):
    error = tool.error("summary", bomb(tmp_path, beginning, b"garbage\n", 250), "--max-input", "100M", **CAP)
    assert error["code"] == "malformed_record"


def test_a_record_under_the_limit_is_read_and_the_limit_can_be_lowered(tmp_path):
    path = chrome(tmp_path, [("x" * (30 << 20), 0, 1)])
    assert tool.summary(path, **CAP)["totals"]["spans"] == 1
    assert tool.error("summary", path, "--max-record", "1M", **CAP)["code"] == "record_too_large"


def test_nesting_past_the_limit_is_refused_until_it_is_raised(tmp_path):
    path = chrome(tmp_path, [("level", i, 30_000 - 2 * i) for i in range(10_001)])
    assert tool.error("summary", path, **CAP)["code"] == "too_deep"
    assert tool.summary(path, "--whole", "--max-depth", 10_001, **CAP)["totals"]["spans"] == 10_001


@pytest.mark.parametrize(
    "words",
    ["query --kind tree", "whatif --scale level=0.5", "report", "view -o page.html", "export --to chrome -o out"],
)
def test_nesting_at_the_limit_works_in_every_command(words, tmp_path):
    path = chrome(tmp_path, [("level", i, 30_000 - 2 * i) for i in range(10_000)])
    tool.tracegraph(*words.split(), path, "--whole", cwd=tmp_path, **CAP)


def test_deep_json_is_one_bad_event(tmp_path):
    (tmp_path / "deep").write_bytes(BEGINNINGS["chrome"] + b'{"args":' + b"[" * 10**6 + b"]" * 10**6 + b"}]")
    assert tool.summary(tmp_path / "deep", **CAP)["totals"]["spans"] == 1


def test_a_checkpoint_that_claims_a_huge_header(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(struct.pack("<Q", 1 << 40) + b"{}")
    flags = ["--checkpoint", tmp_path / "model.safetensors"]
    assert tool.error("summary", tool.FIXTURES / "torch.tracegraph.jsonl", *flags, **CAP)["code"] == "bad_checkpoint"


def test_too_little_memory_is_an_error(tmp_path):
    event = b'{"ph":"X","name":"a","ts":0,"dur":2,"pid":1,"tid":1},'
    (tmp_path / "many").write_bytes(gzip.compress(b"[") + gzip.compress(event * 20_000) * 2000)
    assert tool.error("summary", tmp_path / "many", **tool.capped(mebibytes=300))["code"] == "out_of_memory"


def test_outputs_stay_bounded_with_many_long_names(tmp_path):
    path = chrome(tmp_path, [(f"{i}_{'é' * 300}", 10 * i, 9) for i in range(20_000)])
    printed = lambda *words: tool.tracegraph(*words, path, "--whole", **CAP).stdout  # noqa: E731
    assert len(printed("summary").splitlines()) <= 60
    assert len(printed("summary", "--format", "json").encode()) <= 16 << 10
    printed("report", "--json", tmp_path / "packet.json")
    assert (tmp_path / "packet.json").stat().st_size <= 256 << 10


def test_past_64_files_ranks_are_digested_and_past_128_clocks_still_bounded(tmp_path):
    simulate.write(simulate.Job(ranks=130), tmp_path)
    summary = tool.summary(tmp_path, "--threads", 2, **CAP)
    assert "digest" in tool.gap_codes(summary) and summary["findings"][0]["code"] == "slow_rank"


@pytest.mark.parametrize("devices", [64, 65])
def test_idle_time_is_explained_for_64_devices(devices, tmp_path):
    trace = Kineto()
    for device in range(devices):
        trace.launch("gemm", 100 * device, 100 * device + 10, 50, device=device, stream=device)
    idle = tool.document("query", trace.save(tmp_path), "--whole", "--kind", "idle")
    assert ("too_many_devices" in tool.gap_codes(idle)) == (devices > 64) == (idle["total"] == 0)


def test_the_viewer_of_more_events_than_it_draws(tmp_path):
    events = b"".join(b'{"ph":"X","name":"a","ts":%d,"dur":1,"pid":1,"tid":1},' % (2 * i) for i in range(1_600_000))
    (tmp_path / "trace").write_bytes(b"[" + events)
    tool.tracegraph("view", tmp_path / "trace", "--whole", "-o", tmp_path / "page.html", **tool.capped(2500))
    assert (tmp_path / "page.html").stat().st_size < 25e6
