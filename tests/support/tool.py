"""Runs the built command as a user would. Every JSON output and every dump passes through its schema on the way."""

import functools
import json
import os
import re
import resource
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRACEGRAPH_BUILD", ROOT / "build"))
DEPS = ROOT / "build" / "deps"
COMMAND = BUILD / "bin" / "tracegraph"
LIBRARY = BUILD / "lib" / "libtracegraph_inject.so"
DEMO = BUILD / "bin" / "tracegraph-demo"
FIXTURES = ROOT / "tests" / "fixtures" / "v1"
FOREIGN_VARIABLES = ("TRACEGRAPH_", "SLURM_", "OMPI_", "PMI", "RANK", "WORLD_SIZE", "CUDA_INJECTION", "NVTX_INJECTION")


def require(found, what):
    """Skips visibly without `what`, except in CI, where it must be there."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def find_nsys():
    """The one that scripts/setup fetches can finish a report only where the system has libdw."""
    fetched = next(DEPS.glob("nsys/nsight-compute-*/host/target-linux-x64/nsys"), None)
    importer = next(DEPS.glob("nsys/nsight-compute-*/host/*/QdstrmImporter"), None)
    works = importer and "not found" not in execute(["ldd", importer]).stdout
    return fetched if works else shutil.which("nsys")


def configured(variable):
    return re.search(rf"^{variable}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def environment(**changes):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_VARIABLES)}
    clean["OPENBLAS_NUM_THREADS"] = "1"  # nvtx imports NumPy, whose threads would take signals that a test blocks.
    return clean | {name: str(value) for name, value in changes.items() if value is not None}


def execute(command, env=None, status=0, **options):
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 120} | options
    result = subprocess.run([str(word) for word in command], env=environment(**(env or {})), **options)
    assert status is None or result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result


def capped(mebibytes=None, seconds=60, file_bytes=None):
    """Options for `execute` that bound address space, processor time and the size of files."""

    def apply():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if mebibytes:
            resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))
        if file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

    return {"preexec_fn": apply}


@functools.cache
def has_gpu():
    return execute([BUILD / "lib" / "tracegraph-check", "describe"], status=None).returncode == 0


def tracegraph(*words, **options):
    return execute([COMMAND, *words], **options)


@functools.cache
def commands():
    return re.findall(r"^  (\w+)  ", tracegraph("--help").stdout.lower().split("subcommands:")[1], re.M)


@functools.cache
def schema(name):
    return json.loads(tracegraph("schema", name).stdout)


def closed(node):
    """The schema, refusing any field that it does not document."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    strict = {key: value if key in ("if", "then") else closed(value) for key, value in node.items()}
    if "then" in node:
        strict["then"] = node["then"] | {"properties": closed(node["then"]["properties"])}
    return strict | {"unevaluatedProperties": False} if "required" in node else strict


@functools.cache
def validator(name):
    return jsonschema.Draft202012Validator(closed(schema(name)))


def document(*words, **options):
    output = json.loads(tracegraph(*words, "--format", "json", **options).stdout)
    sample = output | {"rows": output["rows"][:5]} if "rows" in output else output
    validator(output["schema"].split("/")[1]).validate(sample)
    return output


def summary(path, *flags, **options):
    return document("summary", path, *flags, **options)


def query(path, kind, *flags):
    return document("query", path, "--kind", kind, "--limit", 10**9, *flags)["rows"]


def by(field, rows):
    return {row[field]: row for row in rows}


def tally(rows, key, count, total):
    counts, totals = Counter(), Counter()
    for row in rows:
        counts[key(row)] += int(row[count])
        totals[key(row)] += int(row[total])
    return {name: (counts[name], totals[name]) for name in counts if counts[name]}


def error(*words, status=3, **options):
    return document(*words, status=status, **options)["error"]


def gap_codes(output):
    return {gap["code"] for gap in output["gaps"]}


def dumps(folder):
    return sorted(Path(folder).glob("*.tracegraph.jsonl"))


def records(folder, kind=None):
    """The records of the folder's one dump, with names spelled out."""
    (path,) = dumps(folder)
    lines = [json.loads(line) for line in path.read_text().split("\n") if line]
    for shape in {(line["kind"], *line): line for line in lines}.values():
        validator("dump").validate(shape)
    names = {line["id"]: line["text"] for line in lines if line["kind"] == "name"}
    chosen = [line for line in lines if kind in (None, line["kind"])]
    return [line | {key: names[line[key]] for key in ("name", "domain") if key in line} for line in chosen]
