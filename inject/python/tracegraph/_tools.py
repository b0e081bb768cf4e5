"""The tools of `tracegraph mcp`, apart from the protocol: their arguments, allowed paths and limits."""

from __future__ import annotations

import collections
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ._analyzer import Analyzer, Error, Json

DESCRIPTIONS = {
    "summary": "Start here. Says where a GPU program's time and memory went: step times, findings with their source "
    "lines and expected gains, a plan, and gaps in the evidence.",
    "query": "Lists kernels, spans, syncs or another kind of row from a trace, sorted and paged. "
    "A finding's `query` says which to ask for.",
    "whatif": "Forecasts the step time with a usual fix tried, a finding fixed, or spans and kernels scaled.",
    "compare": "Says whether a change helped, and where, from a recording before it and one after it.",
}
_PATHS = {
    "path": "A trace, or a folder of one run's traces",
    "baseline": "A trace or a folder, from before the change",
    "candidate": "The same, from after it",
}
# The other flags of reading name files, or raise limits.
_SELECTION = ("range", "between", "between-kernel", "profiler-api", "whole", "update", "updates", "rank", "salvage")
_ALIASES = {"update": "step", "updates": "steps"}
_TYPES = {"": "boolean", "N": "integer", "K": "integer", "PERCENT": "number"}
_DEFAULT_ROWS, _MOST_ROWS = 20, 200
_LONGEST_TEXT = 600
_MOST_BYTES = 40_000
_MOST_FILES = 100_000
_MOST_OPEN = 16


def _keyword(flag: str) -> str:
    return _ALIASES.get(flag, flag).replace("-", "_")


def _property(flag: Json) -> tuple[str, Json]:
    one = {"type": _TYPES.get(flag["value"], "string")}
    shape = {"type": "array", "items": one} if flag["repeats"] else one
    prefix = f"{flag['value']}: " if flag["value"] else ""
    return _keyword(flag["name"]), shape | {"description": prefix + flag["help"]}


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[:_LONGEST_TEXT]: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    too_long = isinstance(value, str) and len(value) > _LONGEST_TEXT
    return f"{value[: _LONGEST_TEXT // 2]}...{value[-_LONGEST_TEXT // 2 :]}" if too_long else value


class Tools:
    def __init__(self, program: str, folders: Sequence[str], most_bytes: int) -> None:
        self.folders = [Path(folder).resolve() for folder in folders]
        self._program = program
        self._most_bytes = most_bytes
        self._open: collections.OrderedDict[str, Analyzer] = collections.OrderedDict()
        self._declared = Analyzer(program=program).ask("describe")

    def output_schema(self, tool: str) -> Json:
        return dict(self._declared["schemas"][tool])

    def input_schema(self, tool: str) -> Json:
        requests = self._declared["requests"]
        paths = ["baseline", "candidate"] if tool == "compare" else ["path"]
        flags = [flag for flag in requests[tool] if not flag["name"].isupper()]
        flags += [flag for flag in requests["open"] if flag["name"] in _SELECTION]
        properties: Json = {name: {"type": "string", "description": _PATHS[name]} for name in paths}
        properties |= dict(map(_property, flags))
        if tool == "query":
            kinds = self._declared["kinds"]
            rows = "; ".join(f"{kind}: {what}" for kind, what in kinds.items())
            properties["kind"] |= {"enum": [*kinds, "steps"], "description": f"What one row is. {rows}"}
        if "limit" in properties:
            properties["limit"]["description"] = (
                f"At most this many rows (default {_DEFAULT_ROWS}, at most {_MOST_ROWS})"
            )
        required = [*paths, "kind"] if tool == "query" else paths
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def call(self, tool: str, arguments: Json) -> Json:
        """The arguments must fit the tool's input schema."""
        own = dict(arguments)
        selection = {name: own.pop(name) for name in map(_keyword, _SELECTION) if name in own}
        path, files = self._allowed(own.pop("baseline" if tool == "compare" else "path"))
        if tool == "compare":
            own["CANDIDATE"] = self._allowed(own.pop("candidate"))[0]
        if tool in ("query", "compare"):
            own["limit"] = min(int(own.get("limit", _DEFAULT_ROWS)), _MOST_ROWS)
        try:
            analyzer = self._opened(path, files, selection)
            while True:
                result: Json = _shortened(analyzer.ask(tool, **own)["result"])
                if len(json.dumps(result)) <= _MOST_BYTES:
                    return result
                if own.get("limit", 0) <= 1:
                    raise Error("the result is too large; ask for less", "record_too_large")
                own["limit"] //= 2
        finally:
            self._trim()

    def _inside(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if not any(real.is_relative_to(folder) for folder in self.folders):
            folders = ", ".join(map(str, self.folders))
            raise Error(f"{path} is outside the folders that this server may read: {folders}", "outside_folders")
        return real

    def _files(self, path: Path) -> Iterator[tuple[str, int, int]]:
        pending, seen = [path], set()
        while pending:
            if (real := self._inside(pending.pop())) in seen:
                continue
            seen.add(real)
            if len(seen) > _MOST_FILES:
                raise Error(f"{path} holds too many files; name one run's folder", "input_too_large")
            if real.is_dir():
                pending += real.iterdir()
            elif real.is_file():
                yield str(real), real.stat().st_mtime_ns, real.stat().st_size
            elif real.exists() and len(seen) == 1:  # A pipe would block the server.
                raise Error(f"{path} is neither a file nor a folder", "unreadable_input")

    def _allowed(self, given: str) -> tuple[Path, list[tuple[str, int, int]]]:
        """A folder is refused if any link in it leads out. Also returns its files, by which a change is noticed."""
        path = self.folders[0] / given
        try:
            return self._inside(path), sorted(self._files(path))
        except (OSError, ValueError) as error:
            raise Error(f"cannot read {given!r}: {error}", "unreadable_input") from error

    def _opened(self, path: Path, files: object, selection: Json) -> Analyzer:
        key = json.dumps([str(path), files, selection], sort_keys=True)
        if key not in self._open or not self._open[key].usable:
            analyzer = Analyzer("--confined", program=self._program)
            analyzer.ask("open", INPUT=path, **selection)
            self._open[key] = analyzer
        self._open.move_to_end(key)
        return self._open[key]

    def _trim(self) -> None:
        """Closes the traces that were used longest ago, and the latest too if it alone is over the limit."""
        while (
            len(self._open) > _MOST_OPEN
            or sum(each.resident_bytes() for each in self._open.values()) > self._most_bytes
        ):
            self._open.popitem(last=False)[1].close()
