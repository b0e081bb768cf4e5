"""Describes Python stacks to the library, each frame once, and finds what the program calls its objects."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from .._nvtx import Client

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# For the life of the process, since the library keeps these probes when it takes a capture again.
_ids: dict[tuple[int, int, int], tuple[int, CodeType]] = {}


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_PACKAGE):
            yield frame
        frame = frame.f_back


def stack_here(client: Client) -> int | None:
    stack = 0
    for frame in reversed(list(_frames())):
        code, line = frame.f_code, frame.f_lineno or 0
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
        variables = frame.f_locals
        owner = variables.get("self")
        for scope in (inspect.getattr_static(owner, "__dict__", None) and vars(owner), frame.f_globals, variables):
            found = {id(value): name for name, value in reversed(list((scope or {}).items())) if id(value) in wanted}
            names |= {key: name for key, name in found.items() if name != "self"}
        # Before 3.13 that was a copy, which the frame keeps, and with it every tensor in it.
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED and isinstance(variables, dict) and sys.gettrace() is None:
            variables.clear()
    return names
