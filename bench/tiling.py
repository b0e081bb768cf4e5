"""Large inputs, made by repeating a real recording later and later."""

import gzip
import json
import sqlite3
from pathlib import Path

import zstandard

IDS = 10_000_000  # Above any id in the recordings.


def tile_kineto(source: Path, target: Path, least_bytes: int) -> None:
    trace = json.loads(gzip.decompress(source.read_bytes()))
    events = [event for event in trace.pop("traceEvents") if event["ph"] != "M" and event.get("cat") != "Trace"]
    period = round(max(event["ts"] + event.get("dur", 0) for event in events) - min(event["ts"] for event in events))
    # One template for all events, with a place for each number that a tile changes.
    numbers: list[tuple[float, int]] = []
    texts = []
    for event in events:
        numbers.append((event.pop("ts"), period))
        for fields, key in ((event, "id"), (event.get("args", {}), "correlation")):
            if key in fields:
                numbers.append((fields[key], IDS))
                fields[key] = "@id@"
        texts.append('{"ts": %.3f, ' + json.dumps(event)[1:].replace("%", "%%").replace('"@id@"', "%d"))
    template = ",\n".join(texts)
    with target.open("w") as file:
        file.write(json.dumps(trace)[:-1] + ', "traceEvents": [\n')
        tile = 0
        while file.tell() < least_bytes:
            file.write((",\n" if tile else "") + template % tuple(first + tile * step for first, step in numbers))
            tile += 1
        file.write("\n]}\n")


def unpack(source: Path, target: Path) -> None:
    target.write_bytes(zstandard.ZstdDecompressor().stream_reader(source.read_bytes()).read())


def tile_export(source: Path, target: Path, least_bytes: int) -> None:
    unpack(source, target)
    database = sqlite3.connect(target)
    names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    tables = [name for (name,) in names if name.startswith(("CUPTI_ACTIVITY", "NVTX_EVENTS"))]
    ids = IDS
    while target.stat().st_size < least_bytes:
        (period,) = database.execute("SELECT max(end) FROM CUPTI_ACTIVITY_KIND_RUNTIME").fetchone()
        shifts = {"start": period, "end": period, "correlationId": ids}
        for table in tables:
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            cells = ", ".join(f'"{name}" + {shifts[name]}' if name in shifts else f'"{name}"' for name in columns)
            database.execute(f"INSERT INTO {table} SELECT {cells} FROM {table}")
        database.commit()
        ids *= 2
    database.close()
