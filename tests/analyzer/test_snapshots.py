"""Every value and every line that the stored fixtures give. These only guard against accidents: the other tests say
what is right. After a change that is meant, run `scripts/test --update-snapshots tests/analyzer/test_snapshots.py` and
read the difference."""

import json

import pytest

from support import tool

SNAPSHOTS = tool.ROOT / "tests" / "snapshots"
INPUTS = ["device.tracegraph.jsonl", "torch.tracegraph.jsonl", "ranks", "ranks.digest.jsonl"]


def commands(name):
    yield from (["summary", name], ["report", name], ["whatif", name, "--scale", "e=0.5"])
    yield ["compare", name, "ranks", "--allow-different"]
    yield ["check", name, "--baseline", "device.baseline", "--limit", "5"]
    for case in tool.schema("query")["allOf"]:
        yield ["query", name, "--kind", case["if"]["properties"]["kind"]["const"], "--limit", "4"]


def transcript(name, form):
    parts = []
    for words in commands(name):
        result = tool.tracegraph(*words, "--format", form, cwd=tool.FIXTURES, status=None)
        # By value, and so not by the order of fields or their spacing.
        output = json.dumps(json.loads(result.stdout), sort_keys=True) + "\n" if form == "json" else result.stdout
        parts.append(f"$ tracegraph {' '.join(words)}  # exits {result.returncode}\n{output}{result.stderr}")
    return "\n".join(parts).replace("}, {", "},\n  {")


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("name", INPUTS)
def test_nothing_has_changed(name, form, request):
    snapshot = SNAPSHOTS / f"{name.removesuffix('.jsonl').removesuffix('.tracegraph')}.{form}.txt"
    now = transcript(name, form)
    if request.config.getoption("update_snapshots"):
        snapshot.write_text(now)
    assert now.splitlines() == snapshot.read_text().splitlines()
