"""Decides which hooks are on. Only the counting of updates is; the rest are attached just around the captured ones."""

from __future__ import annotations

import atexit
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from .. import _nvtx
from ._capture import Capture
from ._compile import CompileWatch
from ._graph_modules import GraphModules
from ._graphs import Graphs, capturing
from ._guard import guarded, report
from ._inference import Inference
from ._models import instances
from ._patches import Function, Patches
from ._start_up import Later, StartUp
from ._training import Training

_LIBRARY = "libtracegraph_inject"
_STARTING = _nvtx.ARMED | _nvtx.CAPTURED
# These are seldom called, so they are watched in every update, to tell why one is slow.
_CHORES = (
    (torch, "save", "checkpoint"),
    (torch.utils.data.DataLoader, "__iter__", "loader_start"),
)


class Session:
    @staticmethod
    def wanted() -> bool:
        """The library is not loaded yet: a launcher imports PyTorch too, and must write no dump."""
        return any(_LIBRARY in os.environ.get(name, "") for name in ("NVTX_INJECTION64_PATH", "LD_PRELOAD"))

    def __init__(self, module: str | None) -> None:
        self._process: int | None = None  # The one that has asked the library for updates.
        self._by_steps = False
        self._module = module
        self._capture: Capture | None = None
        self._ask: Callable[[], int] = self._first_request
        self._answer = 0  # At the start of the open update.
        self._awaited = _STARTING  # The answers that call for anything.
        self._may_tell_late = module is None and not os.environ.get("TRACEGRAPH_STOP_AFTER")
        self._start_up = StartUp()
        patches = Patches()
        self._inference = Inference(module, self._next_update, self._describe)
        self._compile = CompileWatch(
            patches, self._on_compile, lambda: self._start_up.number + self._training.late.count()
        )
        self._training = Training(patches, self._on_optimizer, self._next_update if module is None else lambda: None)
        self._training.turns.may_hook = lambda: not self._compile.used()
        self._graphs = Graphs(patches, self)
        self._graph_modules = GraphModules()
        if "torch._dynamo" in sys.modules:  # The first optimizer imports it. Before that, there is nothing to look for.
            for compiled in instances(sys.modules["torch._dynamo.eval_frame"].OptimizedModule):
                self._compile.note(compiled._orig_mod)
                self._on_compile(compiled._orig_mod, compiled)
            for optimizer in instances(torch.optim.Optimizer):
                self._training.add(optimizer)
        for owner, name, chore in _CHORES:
            patches.wrap(owner, name, functools.partial(self._wrap_chore, chore))
        patches.wrap(torch.nn.Module, "train", self._wrap_train)
        atexit.register(self._at_exit)
        patches.wrap(os, "_exit", self._wrap_exit)
        os.register_at_fork(after_in_child=self._in_child)

    def before_graph_capture(self) -> None:
        self._start_up.sets_up_graph = True
        self._may_tell_late = False  # Each update's replays have to be seen from here on.
        self._training.tell_at_once()
        if self._capture is not None:
            self._guarded(self._capture.before_graph_capture)
        # A hook on every module would make compiled code recompile.
        if (client := _nvtx.client()) is not None and client.ours and not self._compile.used():
            self._graph_modules.start(client)

    def after_graph_capture(self, holds_update: bool) -> None:
        self._graph_modules.stop()
        # The call of the model that began this update was a warm-up for the graph. A server makes one for each size.
        if holds_update and not self._by_steps and self._start_up.number > 0 and not self._answer & _nvtx.CAPTURED:
            self._request("cancel")

    def replay(self, holds_update: bool, first: bool, run: Callable[[], Any]) -> Any:
        # A model's own `forward` may replay the graph, and then its call has counted already.
        if holds_update and not self._by_steps and not self._inference.calling:
            self._next_update()
        self._start_up.replays = True
        self._start_up.sets_up_graph |= first
        if self._capture is not None:
            self._capture.graphed = True
        result = run() if self._capture is None else self._capture.spanning(b"graph_replay", run)()
        if holds_update and self._by_steps:
            self._next_update()
        return result

    def _request(self, text: str) -> int:
        client = _nvtx.client()
        return client.ask(text) if client is not None and client.ours else 0

    def _describe(self, words: str) -> None:
        if self._process == os.getpid():
            self._training.late.tell()
            self._request("batch " + words)

    def _wrap_chore(self, chore: str, original: Function) -> Function:
        def noted(*args: Any, **kwargs: Any) -> Any:
            if self._by_steps and not torch.compiler.is_compiling():
                with guarded():
                    self._describe(chore)
            return original(*args, **kwargs)

        return noted

    def _wrap_train(self, original: Function) -> Function:
        """Not `eval`, which some libraries replace. Only the outermost of the calls that it makes is noted."""
        evaluate = self._wrap_chore("evaluation", original)
        inside = False

        def train(module: Any, mode: Any = True) -> Any:
            nonlocal inside
            if mode or inside or torch.compiler.is_compiling():
                return original(module, mode)
            inside = True
            try:
                return evaluate(module, mode)
            finally:
                inside = False

        return train

    def _first_request(self, text: str = "update") -> int:
        client = _nvtx.client()
        if client is not None and client.ours:
            self._ask, self._process = client.update, os.getpid()
        return self._request(text)

    def _on_optimizer(self) -> None:
        if self._module is None:
            self._by_steps = True
            self._inference.stop()
            self._start_up.number = 1
            self._answer = self._first_request("restart")
            self._act()

    def _on_compile(self, given: Any, compiled: Any) -> Any:
        self._graph_modules.stop()
        self._training.turns.stop_watching()
        if self._capture is not None:
            self._capture.on_compile()
        return self._inference.on_compile(given, compiled)

    def _next_update(self) -> None:
        self._compile.uncompiled(self._begin_update) if self._compile.regions else self._begin_update()

    def _begin_update(self) -> None:
        try:
            if capturing():
                self._start_up.sets_up_graph = True
                self._graphs.note_update()
                return
            if self._capture is not None:
                self._guarded(self._capture.before_boundary)
            if self._training.late.times:
                self._training.late.tell()
            self._postpone(self._start_up.end_update(captured=bool(self._answer & _nvtx.CAPTURED)))
            self._start_up.number += 1
            self._answer = self._ask()
            if self._answer & self._awaited:
                self._act()
        except Exception as error:
            report(error)

    def _postpone(self, later: Later | None) -> None:
        if later is not None and self._request(f"later {later.updates} {later.reason}") & _nvtx.AGAIN:
            self._awaited |= _STARTING
            self._training.tell_at_once()

    def _act(self) -> None:
        client, answer = _nvtx.client(), self._answer
        if client is None or not answer & self._awaited:
            return
        if self._capture is not None and self._capture.is_over and answer & _STARTING:  # It is being taken again.
            self._guarded(self._capture.abandon)
            self._capture = None
        is_new = self._capture is None
        capture = self._capture = self._capture or Capture(client, self._training, self._compile)
        self._awaited |= _nvtx.DONE
        self._guarded(lambda: capture.after_boundary(answer))
        if is_new and capture.has_ddp_on_gpu():
            self._postpone(self._start_up.found_ddp())
        if capture.finished:
            self._capture, self._awaited = None, _STARTING if answer & _nvtx.AGAIN else 0
            self._training.late.allowed = self._may_tell_late and not answer & _nvtx.AGAIN and not client.states_batches

    def _guarded(self, action: Callable[[], None]) -> None:
        """After a failure, what is left of the capture's hooks is taken off."""
        try:
            action()
        except Exception as error:
            report(error)
            with guarded():
                if self._capture is not None:
                    self._capture.abandon()

    def _in_child(self) -> None:
        self._process, self._ask = None, self._first_request
        if self._capture is not None:
            self._capture.finished = True
            self._capture, self._awaited = None, 0

    def _wrap_exit(self, original: Function) -> Function:
        """A forked worker of multiprocessing ends by `os._exit`, which runs no exit handler."""

        def _exit(*args: Any, **kwargs: Any) -> Any:
            try:
                if self._process == os.getpid():
                    self._at_exit()
                    self._request("exit")
            finally:
                original(*args, **kwargs)

        return _exit

    def _at_exit(self) -> None:
        with guarded():
            self._inference.explain_miss()
        if self._process != os.getpid():
            return
        with guarded():
            self._training.late.tell()
            capture = self._capture
            if capture is not None:
                self._guarded(capture.at_exit)
            # What follows the last step is no update, unless the program broke off in the middle of one.
            broke_off = hasattr(sys, "last_value") or (capture is not None and capture.saw_backward())
            if self._by_steps and not broke_off:
                self._request("cancel")
