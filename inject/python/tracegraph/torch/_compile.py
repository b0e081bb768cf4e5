"""Keeps us and torch.compile out of each other's way."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from ._guard import guarded
from ._patches import Function, Patches


class CompileWatch:
    """Module hooks make compiled code recompile, and fail under `fullgraph`. So none may be on once anything is."""

    def __init__(self, patches: Patches, on_compile: Callable[[Any, Any], Any]) -> None:
        """`on_compile(given, compiled)` returns what the program gets."""
        self._seen = False

        def wrap(original: Function) -> Function:
            def compile(*args: Any, **kwargs: Any) -> Any:
                # `module.compile()` passes a method that may be our wrapper just now.
                if args and getattr(args[0], "__name__", "") == "_call_impl" and hasattr(args[0], "__wrapped__"):
                    args = (args[0].__wrapped__.__get__(args[0].__self__), *args[1:])
                compiled = original(*args, **kwargs)
                given = args[0] if args else kwargs.get("model")
                if given is None or compiled is given or torch.compiler.is_compiling():
                    return compiled
                with guarded():
                    self.note()
                    compiled = on_compile(given, compiled)
                return compiled

            return compile

        patches.wrap(torch, "compile", wrap)

    def note(self) -> None:
        if not self._seen:
            self._seen = True
            torch._dynamo.trace_rules.add("tracegraph")  # Or it would compile our own frames.

    def used(self) -> bool:
        frames = sys.modules.get("torch._dynamo.convert_frame")
        if getattr(frames, "FRAME_COUNTER", 0) > 0:
            self.note()
        return self._seen
