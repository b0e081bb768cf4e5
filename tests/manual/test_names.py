"""The manual names everything that a user can meet."""

import re

import pytest

from support import tool


def page(name):
    return (tool.ROOT / "docs" / f"{name}.md").read_text()


def test_every_gap_and_error_code_is_listed():
    sources = "".join(path.read_text() for path in (tool.ROOT / "analyzer").rglob("*.[ch]*"))
    codes = re.findall(r'(?:GapKind k\w+\{|InputError\(|UsageError\()\s*"(\w+)"', sources)
    codes += re.findall(r'= "(\w+)";', (tool.ROOT / "analyzer" / "trace" / "faults.h").read_text())
    (gap,) = (
        case["then"] for case in tool.schema("dump")["allOf"] if case["if"]["properties"]["kind"]["const"] == "gap"
    )
    codes += gap["properties"]["code"]["examples"]
    assert len(codes) > 60 and not [code for code in codes if f"`{code}`" not in page("gaps")]


@pytest.mark.parametrize(("schema", "name"), [("query", "evidence"), ("dump", "formats")])
def test_every_kind_is_listed(schema, name):
    kinds = [case["if"]["properties"]["kind"]["const"] for case in tool.schema(schema)["allOf"]]
    assert not [kind for kind in kinds if f"`{kind}`" not in page(name)]


def test_every_finding_is_listed():
    sources = "".join(path.read_text() for path in (tool.ROOT / "analyzer" / "findings" / "rules").glob("*.cc"))
    codes = re.findall(r'\.code = "(\w+)"', sources)
    assert len(codes) > 12 and not [code for code in codes if f"`{code}`" not in page("findings")]


@pytest.mark.parametrize(
    "command", ["run", "snap", "query", "whatif", "compare", "ab", "check", "report", "view", "export", "digest"]
)
def test_every_flag_is_listed(command):
    flags = set(re.findall(r"--[a-z-]+", tool.tracegraph(command, "--help").stdout)) - {"--help"}
    manual = "".join(path.read_text() for path in (tool.ROOT / "docs").glob("*.md"))
    assert not [flag for flag in flags if flag not in manual]
