"""Decides which hooks are on. Counting steps and watching for faults always are. The rest are on around a capture."""

from __future__ import annotations

import atexit
import functools
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import torch

from .. import _nvtx
from ._capture import Capture
from ._collectives import Collectives
from ._compile import CompileWatch
from ._graph_modules import GraphModules
from ._graphs import Graphs, capturing
from ._guard import guarded, report
from ._inference import Inference
from ._late_updates import PERIOD_NS, LateUpdates
from ._losses import Losses
from ._models import instances
from ._out_of_memory import OutOfMemory
from ._patches import Function, Patches
from ._start_up import Later, StartUp
from ._training import Training

_LIBRARY = "libtracegraph_inject"
_STARTING = _nvtx.ARMED | _nvtx.CAPTURED
# These steps are reported at once, since the program may yet say that it reports its own batches.
_EARLY_STEPS = 6
# Gloo's threads take the interpreter's lock to drop the last collective's tensors, and abort the process if the
# interpreter is by then shutting down. That race is PyTorch's, but it would cost the dump its last steps.
_PAUSE_AT_EXIT_S = 0.05
# These are seldom called, so they are watched in every step, to tell why one is slow.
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
        self._process: int | None = None  # The one that has asked the library for steps.
        self._by_steps = False
        self._module = module
        self._capture: Capture | None = None
        self._ask: Callable[[], int] = self._first_request
        self._answer = 0  # At the start of the open step.
        self._on_slow = bool(os.environ.get("TRACEGRAPH_ON_SLOW"))
        self._may_tell_late = module is None and not os.environ.get("TRACEGRAPH_STOP_AFTER") and not self._on_slow
        self._collectives: Collectives | None = None
        self._probe_at_once = False  # The next capture is of the step after a NaN.
        self._gave_up = False  # The program is leaving by `sys.exit`, and not because it is done.
        self._next_check = 0
        self._forked = False  # In the middle of a capture, whose hooks this process still has.
        self._start_up = StartUp()
        patches = Patches()
        self._inference = Inference(module, self._next_update, self._describe)
        self._late = LateUpdates(self._on_late_report)
        self._compile = CompileWatch(patches, self._on_compile, self._count)
        self._training = Training(
            patches, self._on_optimizer, self._next_update if module is None else lambda: None, self._late
        )
        self._losses = Losses(patches, self._count, self._on_non_finite_loss)
        self._out_of_memory = OutOfMemory(patches, self._training.optimizers, self._step_number)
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
        atexit.register(time.sleep, _PAUSE_AT_EXIT_S)
        atexit.register(self._at_exit)
        patches.wrap(os, "_exit", self._wrap_exit)
        if self._on_slow:
            patches.wrap(sys, "exit", self._wrap_sys_exit)
        os.register_at_fork(after_in_child=self._in_child)

    def before_graph_capture(self) -> None:
        self._start_up.sets_up_graph = True
        self._may_tell_late = False  # Each step's replays have to be seen from here on.
        self._training.tell_at_once()
        if self._capture is not None:
            self._guarded(self._capture.before_graph_capture)
        # A hook on every module would make compiled code recompile.
        if (client := _nvtx.client()) is not None and client.ours and not self._compile.used():
            self._graph_modules.start(client)

    def after_graph_capture(self, holds_update: bool) -> None:
        self._graph_modules.stop()
        # The call of the model that began this step was a warm-up for the graph. A server makes one for each size.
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

    def _count(self) -> int:
        return self._start_up.number + self._late.count()

    def _step_number(self) -> int:
        """The library's, which differs from ours under flags such as --after."""
        self._late.tell()
        client = _nvtx.client()
        return client.step_number() if client is not None and client.ours else 0

    def _on_non_finite_loss(self) -> int:
        self._probe_at_once = self._capture is None or self._capture.is_over
        self._training.tell_at_once()
        return self._step_number() - self._count()

    def _on_late_report(self, answer: int) -> None:
        if answer & (_STARTING | _nvtx.AGAIN):
            self._training.tell_at_once()
        self._compile.uncompiled(self._check) if self._compile.regions else self._check()

    def _check(self) -> None:
        """What is done about once a second, between two steps that are not captured."""
        now = time.monotonic_ns()
        if now < self._next_check or capturing():
            return
        self._next_check = now + PERIOD_NS * 9 // 10 if self._count() > _EARLY_STEPS else 0
        with guarded():
            self._out_of_memory.between_steps(self._count())
            if self._count() > _EARLY_STEPS:
                self._losses.check()
            if self._collectives is not None:
                self._collectives.attach()

    def _request(self, text: str) -> int:
        client = _nvtx.client()
        return client.ask(text) if client is not None and client.ours else 0

    def _describe(self, words: str) -> None:
        if self._process == os.getpid():
            self._late.tell()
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
            self._collectives = self._collectives or Collectives(client, stays_on=self._on_slow)
            self._late.share(client)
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
            if self._late.times:
                self._late.tell()
            self._postpone(self._start_up.end_update(captured=bool(self._answer & _nvtx.CAPTURED)))
            self._start_up.number += 1
            self._answer = self._ask()
            self._act()
        except Exception as error:
            report(error)

    def _postpone(self, later: Later | None) -> None:
        if later is not None and self._request(f"later {later.updates} {later.reason}") & _nvtx.AGAIN:
            self._training.tell_at_once()

    def _act(self) -> None:
        answer = self._answer
        if self._capture is not None or answer & _STARTING:
            self._advance_capture(answer)
        if self._capture is None:
            self._check()
            if self._may_tell_late and answer & _nvtx.DONE and self._start_up.number > _EARLY_STEPS:
                client = _nvtx.client()
                self._late.allowed = not answer & _nvtx.AGAIN and client is not None and not client.states_batches

    def _advance_capture(self, answer: int) -> None:
        client = _nvtx.client()
        if client is None or self._collectives is None or self._forked:
            return
        if self._capture is not None and self._capture.is_over and answer & _STARTING:  # The next one has begun.
            self._guarded(self._capture.abandon)
            self._capture = None
        is_new = self._capture is None
        capture = self._capture = self._capture or Capture(client, self._training, self._compile, self._collectives)
        probe_now = is_new and self._probe_at_once and bool(answer & _nvtx.CAPTURED)
        self._probe_at_once &= not is_new
        self._losses.capturing = True
        self._training.tell_at_once()
        self._guarded(lambda: capture.after_boundary(answer, probe_now))
        if is_new and capture.has_ddp_on_gpu():
            self._postpone(self._start_up.found_ddp())
        if capture.finished:
            self._capture, self._losses.capturing = None, False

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
            self._capture, self._forked = None, True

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

    def _wrap_sys_exit(self, original: Function) -> Function:
        """A hang often ends in a caught timeout or a handler of SIGTERM, and its dump must outlast that."""

        def exit(*args: Any) -> Any:
            with guarded():
                handler = getattr(signal.getsignal(signal.SIGTERM), "__code__", None)
                in_handler = any(frame.f_code is handler for frame, _ in traceback.walk_stack(sys._getframe()))
                self._gave_up = in_handler or any(args) or sys.exc_info()[1] is not None
            return original(*args)

        return exit

    def _at_exit(self) -> None:
        with guarded():
            self._inference.explain_miss()
        if self._process in (None, os.getpid()):
            with guarded():
                self._out_of_memory.note_fatal(getattr(sys, "last_value", None))
        if self._process != os.getpid():
            return
        with guarded():
            self._late.tell()
            capture = self._capture
            if capture is not None:
                self._guarded(capture.at_exit)
            # A program often raises on a NaN. After an error of CUDA's, no loss can be read.
            if "CUDA" not in str(getattr(sys, "last_value", "")) and not self._answer & _nvtx.CAPTURED:
                self._losses.check_last()
            # What follows the last step is no step, unless the program broke off in the middle of one.
            broke_off = hasattr(sys, "last_value") or self._gave_up or (capture is not None and capture.saw_backward())
            if self._by_steps and not broke_off:
                self._request("cancel")
