"""The JSON Schemas and the viewer's types come from the declarations of fields. After a change to those, run
`scripts/test --update-snapshots tests/analyzer/test_declarations.py`."""

import json

import pytest

from support import tool

NAMES = sorted(path.stem for path in (tool.ROOT / "schema" / "json").glob("*.json"))
UNITS = {"_ns": "ns", "bytes": "bytes", "bytes_per_second": "bytes/s", "_percent": "percent"}


def fields(node):
    """Every field that a schema declares, at any depth."""
    for name, field in node.get("properties", {}).items():
        yield name, field
        yield from fields(field)
    cases = [case["then"] for case in node.get("allOf", [])] + node.get("oneOf", [])
    for inner in [node.get("items"), node.get("additionalProperties"), *cases]:
        yield from fields(inner) if inner else ()


def test_the_generated_files_are_current(tmp_path, request):
    root = tool.ROOT if request.config.getoption("update_snapshots") else tmp_path
    tool.execute([tool.BUILD / "tests" / "generate", root])
    assert sorted(path.stem for path in (root / "schema" / "json").iterdir()) == NAMES
    for file in ["html/results.d.ts", "docs/fields.md", *(f"schema/json/{name}.json" for name in NAMES)]:
        assert (tool.ROOT / file).read_text() == (root / file).read_text(), file


@pytest.mark.parametrize("name", NAMES)
def test_every_field_has_a_meaning_and_the_unit_that_its_name_says(name):
    schema = tool.schema(name)
    assert schema == json.loads((tool.ROOT / "schema" / "json" / f"{name}.json").read_text())
    declared = list(fields(schema))
    assert declared
    for field_name, field in declared:
        unit = next((unit for suffix, unit in UNITS.items() if field_name.endswith(suffix)), None)
        assert field["description"] and field.keys() & {"type", "oneOf"} and field.get("unit") == unit, field_name
