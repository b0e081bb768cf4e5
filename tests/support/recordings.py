"""The real recordings, read in place."""

import csv
import io
import os
import sqlite3
from pathlib import Path

import zstandard

from support import tool

FOLDER = Path(os.environ.get("TRACEGRAPH_RECORDINGS", tool.ROOT.parent / "shared" / "recordings"))
NSIGHT = [
    "ddp-nccl-2rank",
    "gpt-emit-nvtx",
    "jacobi-2gpu",
    "mlp-manual-nvtx",
    "mnist-after",
    "mnist-before",
    "torch-cudagraph",
    "trt-multistream",
]


# Without the recordings one entry is left, so that the tests show as skipped.
KINETO = sorted(
    str(file.relative_to(FOLDER)) for file in FOLDER.glob("kineto/**/*.json.gz") if file.name != "add_et.json.gz"
) or ["kineto"]
TIMELINES = [*KINETO, *(f"nsight/{name}/{name}.sqlite.zst" for name in NSIGHT)]


def path(relative):
    tool.require(FOLDER.is_dir(), "the recordings: set TRACEGRAPH_RECORDINGS")
    return FOLDER / relative


def content(file):
    data = file.read_bytes()
    return zstandard.ZstdDecompressor().stream_reader(data).read() if file.suffix == ".zst" else data


def export(name):
    return path(f"nsight/{name}/{name}.sqlite.zst")


def database(name, work):
    (work / "export.sqlite").write_bytes(content(export(name)))
    connection = sqlite3.connect(work / "export.sqlite")
    connection.row_factory = sqlite3.Row
    return connection


def report(name, kind):
    """The rows of one of Nsight's own reports."""
    (file,) = path(f"nsight/{name}").glob(f"{name}_{kind}.csv*")
    return rows(file)


def rows(file):
    return list(csv.DictReader(io.StringIO(content(file).decode())))
