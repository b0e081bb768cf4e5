"""What a release wrote still opens, whole, and its outputs still have their fields.

The device dump was played through the stand-in, the torch dump is of a real CPU run, and the ranks are simulated.
"""

import json
import shutil

import pytest

from support import tool

DEVICE, TORCH = tool.FIXTURES / "device.tracegraph.jsonl", tool.FIXTURES / "torch.tracegraph.jsonl"
# The command that wrote each, from inside the folder of the fixtures.
OUTPUTS = {
    name: command
    for file in sorted((tool.FIXTURES / "outputs").glob("commands*.json"))
    for name, command in json.loads(file.read_text()).items()
}


def fields(value, path=""):
    """The path and type of every value that is known."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    return set() if value is None else {(path, "number" if type(value) in (int, float) else type(value).__name__)}


@pytest.fixture
def bundle(tmp_path):
    shutil.unpack_archive(tool.FIXTURES / "bundle.tar.gz", tmp_path)
    return tmp_path / "bundle"


@pytest.mark.parametrize("path", [DEVICE, TORCH, tool.FIXTURES / "ranks"])
def test_no_record_is_lost(path):
    summary = tool.summary(path)
    assert summary["health"]["valid"] and not tool.gap_codes(summary) & {"unknown_records", "unreadable_probes"}


@pytest.mark.parametrize("bundled", [False, True])
def test_the_device_dump_by_hand(bundled, bundle):
    path = bundle if bundled else DEVICE
    summary = tool.summary(path)
    expected = {"wall_ns": 10_818_000 - 8_640_000, "spans": 3, "kernels": 2, "kernel_ns": 11_000, "peak_bytes": 1}
    assert summary["totals"].items() >= expected.items() and summary["updates"]["count"] == 7
    assert sorted(row["bytes"] for row in tool.query(path, "copies")) == [64, 256, 4096]


def test_the_torch_dump_keeps_its_probes():
    assert {row["key"]: row["state"] for row in tool.query(TORCH, "gradients")} == {
        "unused": "missing",
        "0.weight": "zero",
    }


def test_the_digest_answers_as_its_dumps_do():
    for kind in ("ranks", "collectives", "clocks"):
        assert tool.query(tool.FIXTURES / "ranks.digest.jsonl", kind) == tool.query(tool.FIXTURES / "ranks", kind) != []


def test_the_baseline_passes_and_the_bundle_verifies(bundle):
    assert tool.document("check", DEVICE, "--baseline", tool.FIXTURES / "device.baseline")["passed"]
    tool.tracegraph("verify", bundle)


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_keeps_its_fields(name, bundle):
    stored = json.loads((tool.FIXTURES / "outputs" / f"{name}.json").read_text())
    words = [bundle if word == "bundle" else word for word in OUTPUTS[name].split()]
    now = json.loads(tool.tracegraph(*words, cwd=tool.FIXTURES, status=None).stdout)
    assert now["schema"] == stored["schema"] and not fields(stored) - fields(now)
    tool.validator(stored["schema"].split("/")[1]).validate(stored)


def test_every_output_and_query_kind_has_a_fixture():
    kinds = {case["if"]["properties"]["kind"]["const"] for case in tool.schema("query")["allOf"]}
    schemas = {path.stem for path in (tool.ROOT / "schema" / "json").glob("*.json")}
    assert {f"query-{kind}" for kind in kinds} | schemas - {
        "query",
        "dump",
        "digest",
        "bundle",
        "doctor",
    } <= OUTPUTS.keys()
