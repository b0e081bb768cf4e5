"""Keeps us and torch.compile out of each other's way, and reports what it compiles."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Protocol

import torch

from .. import _nvtx
from ._guard import guarded
from ._patches import Function, Patches
from ._stacks import PACKAGE, text

_MOST_REPORTS = 1000


class RegionListener(Protocol):
    def enter_compiled(self, module: Any) -> None: ...
    def leave_compiled(self) -> None: ...
    def compiling(self, run: Callable[[], Any]) -> Any: ...


def _first_line(reason: object) -> str:
    """PyTorch quotes the program's source after a `#`, and a dump holds none."""
    line = str(reason).strip().partition("\n")[0].partition(" # ")[0]
    return text(re.sub(r"^\d+/\d+: ", "", line).strip()[:300])


class CompileWatch:
    """Module hooks make compiled code recompile, and fail under `fullgraph`. So they are off while any thread is in a
    compiled function."""

    def __init__(self, patches: Patches, on_compile: Callable[[Any, Any], Any], step: Callable[[], int]) -> None:
        """`on_compile(given, compiled)` returns what the program gets."""
        self.listener: RegionListener | None = None
        self.regions: dict[int, FrameType] = {}  # By thread: the outermost call of a compiled function.
        self.has_modules = False  # A module, or a method of one, was compiled.
        self.watches_regions = False
        self._patches = patches
        self._step = step
        self._seen = False
        self._reports = 0
        self._reason: str | None = None
        self._breaks: set[tuple[str, int | None]] = set()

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
                    self.note(given)
                    compiled = on_compile(given, compiled)
                return compiled

            return compile

        patches.wrap(torch, "compile", wrap)

    def note(self, given: object = None) -> None:
        self.has_modules |= isinstance(getattr(given, "__self__", given), torch.nn.Module)
        if self._seen:
            return
        self._seen = True
        torch._dynamo.trace_rules.add("tracegraph")  # Or it would compile our own frames.
        with guarded():
            self._patches.wrap(sys.modules["torch._dynamo.eval_frame"], "_maybe_set_eval_frame", self._wrap_switch)
            self.watches_regions = True
            frames = sys.modules["torch._dynamo.convert_frame"]
            self._patches.wrap(frames, "get_and_maybe_log_recompilation_reasons", self._wrap_reasons)
            self._patches.wrap(frames, "_compile", self._wrap_compile)

    def used(self) -> bool:
        frames = sys.modules.get("torch._dynamo.convert_frame")
        if getattr(frames, "FRAME_COUNTER", 0) > 0:
            self.note()
        return self._seen

    def uncompiled(self, action: Callable[[], None]) -> None:
        """Inside a compiled function, Dynamo would compile what our own code calls."""
        switch = torch._C._dynamo.eval_frame.set_eval_frame
        callback = switch(None)
        try:
            action()
        finally:
            switch(callback)

    def _wrap_switch(self, original: Function) -> Function:
        """A compiled function calls this as it begins, with a callback, and again from the same frame as it ends."""
        regions, thread_id, caller = self.regions, threading.get_ident, sys._getframe

        def switch(callback: Any) -> Any:
            outermost = regions.get(thread_id())
            if outermost is None:
                if callback is not None and (frame := caller(1)).f_code.co_name not in ("__enter__", "__exit__"):
                    regions[thread_id()] = frame
                    if self.listener is not None:
                        with guarded():
                            outer = frame.f_back
                            in_place = outer is not None and outer.f_code.co_name == "_wrapped_call_impl"
                            self.listener.enter_compiled(outer.f_locals["self"] if outer and in_place else None)
            elif outermost is caller(1):
                del regions[thread_id()]
                if self.listener is not None:
                    with guarded():
                        self.listener.leave_compiled()
            return original(callback)

        return switch

    def _wrap_reasons(self, original: Function) -> Function:
        def reasons(*args: Any, **kwargs: Any) -> Any:
            found = original(*args, **kwargs)
            self._reason = _first_line(found[0]) if found else ""
            return found

        return reasons

    def _wrap_compile(self, original: Function) -> Function:
        def compile(code: CodeType, *args: Any, **kwargs: Any) -> Any:
            began, self._reason = time.perf_counter_ns(), None
            try:
                if self.listener is None:
                    return original(code, *args, **kwargs)
                return self.listener.compiling(lambda: original(code, *args, **kwargs))
            finally:
                with guarded():
                    self._report(code, time.perf_counter_ns() - began)

        return compile

    def _report(self, code: CodeType, duration: int) -> None:
        self._reports += 1
        if self._reports > _MOST_REPORTS or (client := _nvtx.client()) is None:
            return
        torch_folder, line = torch.__path__[0] + os.sep, code.co_firstlineno
        frame = self.regions.get(threading.get_ident())
        # For one of its own modules PyTorch compiles a wrapper, so the program's call stands for that.
        while frame is not None and code.co_filename.startswith((torch_folder, PACKAGE)):
            code, line, frame = frame.f_code, frame.f_lineno, frame.f_back
        client.send(
            "compilation",
            file=text(code.co_filename),
            line=line,
            function=code.co_name,
            step=self._step(),
            duration_ns=duration,
            again=self._reason is not None,
            reason=self._reason,
        )
        for found in sys.modules["torch._dynamo.utils"].graph_break_reasons:
            frames = [each for each in found.user_stack if not each.filename.startswith(torch_folder)]
            if PACKAGE in found.reason:  # Our wrapper of the optimizer's step, beside PyTorch's own break there.
                continue
            if frames and (place := (frames[-1].filename, frames[-1].lineno)) not in self._breaks:
                self._breaks.add(place)
                client.send(
                    "graph_break",
                    file=text(place[0]),
                    line=place[1],
                    function=frames[-1].name,
                    reason=_first_line(found.reason),
                )
