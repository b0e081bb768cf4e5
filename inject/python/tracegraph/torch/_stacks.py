"""Describes Python stacks to the library, each frame once, and finds what the program calls its objects."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from .._nvtx import Client

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_USES_LOCALS = frozenset(("locals", "vars", "exec", "eval"))
# For the life of the process, since the library keeps these probes when it takes a capture again.
_ids: dict[tuple[int, int, int], tuple[int, CodeType]] = {}


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            yield frame
        frame = frame.f_back


def stack_here(client: Client) -> int | None:
    return describe_stack(client, [(frame, frame.f_lineno) for frame in _frames()][::-1])


def describe_stack(client: Client, places: list[tuple[FrameType, int]]) -> int | None:
    """`places` are frames with their lines, the outermost first."""
    stack = 0
    for frame, place in places:
        code, line = frame.f_code, place or 0
        if (key := (stack, id(code), line)) not in _ids:
            _ids[key] = (len(_ids) + 1, code)
            client.send(
                "stack", id=len(_ids), caller=stack, file=text(code.co_filename), line=line, function=code.co_name
            )
        stack = _ids[key][0]
    return stack or None


def text(path: str) -> str:
    """A path that is not UTF-8 has lone surrogates, which JSON cannot carry."""
    return path.encode(errors="replace").decode()


def variable_names(wanted: set[int]) -> dict[int, str]:
    """By `id`. The outermost frame's name stands, since a helper's says only what the object is to that helper."""
    names: dict[int, str] = {}
    for frame in _frames():
        # Before 3.13, asking a function for its locals rewrites the dict that `locals()` has given it.
        copies = sys.version_info < (3, 13) and bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)
        if copies and (sys.gettrace() is not None or not _USES_LOCALS.isdisjoint(frame.f_code.co_names)):
            continue
        variables = frame.f_locals
        owner = variables.get("self")
        for scope in (inspect.getattr_static(owner, "__dict__", None) and vars(owner), frame.f_globals, variables):
            found = {id(value): name for name, value in reversed(list((scope or {}).items())) if id(value) in wanted}
            names |= {key: name for key, name in found.items() if name != "self"}
        del scope
        # The frame keeps that dict, and with it every tensor in it. The other two references are ours.
        if copies and sys.getrefcount(variables) == 3:
            variables.clear()
    return names
