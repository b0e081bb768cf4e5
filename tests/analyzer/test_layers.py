"""Data flows one way: a folder includes only the layers that analyzer/CMakeLists.txt links it to."""

import re

import pytest

from support import tool

DECLARED = re.findall(r"^analyzer_layer\((\w+) (.*)\)", (tool.ROOT / "analyzer" / "CMakeLists.txt").read_text(), re.M)
ALLOWED = {"schema": {"schema"}, "inject": {"inject", "schema"}}
for layer, libraries in DECLARED:
    below = [name if name == "schema" else f"analyzer/{name}" for name in re.findall(r"tracegraph_(\w+)", libraries)]
    ALLOWED[f"analyzer/{layer}"] = {f"analyzer/{layer}"}.union(*(ALLOWED[name] for name in below))


def includes(folder):
    for file in (tool.ROOT / folder).rglob("*.[ch]*"):
        if file.suffix in (".cc", ".h"):
            yield from ((file.name, name) for name in re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.M))


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_includes_only_what_lies_below_it(folder):
    ours = [(file, name) for file, name in includes(folder) if name.startswith(("analyzer/", "inject/", "schema/"))]
    assert ours and not [(file, name) for file, name in ours if not name.startswith(tuple(ALLOWED[folder]))]


def test_every_folder_is_a_layer():
    folders = {f"analyzer/{path.name}" for path in (tool.ROOT / "analyzer").iterdir() if path.is_dir()}
    assert folders == ALLOWED.keys() - {"schema", "inject"}


def test_the_analyses_know_neither_the_readers_nor_json():
    assert "analyzer/read" not in ALLOWED["analyzer/results"]
    assert not [name for folder in ALLOWED["analyzer/findings"] for _, name in includes(folder) if "json" in name]
