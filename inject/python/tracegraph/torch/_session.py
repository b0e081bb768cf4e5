"""Decides which hooks are on. Only the counting of updates is; the rest are attached just around the captured ones."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from .. import _nvtx
from ._capture import Capture
from ._compile import CompileWatch
from ._inference import Inference
from ._models import instances
from ._patches import Patches
from ._training import Training

_LIBRARY = "libtracegraph_inject"


class Session:
    @staticmethod
    def wanted() -> bool:
        """The library is not loaded yet: a launcher imports PyTorch too, and must write no dump."""
        return any(_LIBRARY in os.environ.get(name, "") for name in ("NVTX_INJECTION64_PATH", "LD_PRELOAD"))

    def __init__(self, module: str | None) -> None:
        self._process = os.getpid()
        self._by_steps = False
        self._module = module
        self._capture: Capture | None = None
        self._ask: Callable[[], int] = self._first_request
        self._awaited = _nvtx.ARMED | _nvtx.CAPTURED  # The answers that call for anything.
        patches = Patches()
        self._inference = Inference(module, self._next_update)
        self._compile = CompileWatch(patches, self._on_compile)
        self._training = Training(patches, self._on_optimizer, self._next_update if module is None else lambda: None)
        if "torch._dynamo" in sys.modules:  # The first optimizer imports it. Before that, there is nothing to look for.
            for compiled in instances(sys.modules["torch._dynamo.eval_frame"].OptimizedModule):
                self._compile.note()
                self._on_compile(compiled._orig_mod, compiled)
            for optimizer in instances(torch.optim.Optimizer):
                self._training.add(optimizer)
        atexit.register(self._at_exit)
        os.register_at_fork(after_in_child=self._in_child)

    def _first_request(self, text: str = "update") -> int:
        client = _nvtx.client()
        if client is None or not client.ours:
            return 0
        self._ask = client.update
        return client.ask(text)

    def _on_optimizer(self) -> None:
        if self._module is None:
            self._by_steps = True
            self._inference.stop()
            self._act(self._first_request("restart"))

    def _on_compile(self, given: Any, compiled: Any) -> Any:
        if self._capture is not None:
            self._capture.on_compile()
        return self._inference.on_compile(given, compiled)

    def _next_update(self) -> None:
        if self._capture is not None:
            self._guarded(self._capture.before_boundary)
        if self._training.late.times:
            self._training.late.tell()
        answer = self._ask()
        if answer & self._awaited:
            self._act(answer)

    def _act(self, answer: int) -> None:
        client = _nvtx.client()
        if client is None or not answer & self._awaited:
            return
        if self._capture is None:
            self._capture = Capture(client, self._training, self._compile, self._fail)
            self._awaited |= _nvtx.DONE
        capture = self._capture
        self._guarded(lambda: capture.after_boundary(answer))
        if capture.finished:
            self._capture, self._awaited = None, 0
            self._training.late.allowed = self._module is None and not os.environ.get("TRACEGRAPH_STOP_AFTER")

    def _guarded(self, action: Callable[[], None]) -> None:
        """Whatever goes wrong in our code, the program goes on."""
        try:
            action()
        except Exception as error:
            self._fail(error)
            if self._capture is not None:
                self._capture.abandon()

    def _fail(self, error: Exception) -> None:
        if (client := _nvtx.client()) is not None:
            client.send(
                "gap", code="hook_failed", text=f"a hook on PyTorch {torch.__version__} failed: {error!r}"[:300]
            )

    def _in_child(self) -> None:
        if self._capture is not None:
            self._capture.finished = True
            self._capture, self._awaited = None, 0

    def _at_exit(self) -> None:
        if (
            os.getpid() != self._process
            or not (self._by_steps or self._inference.found)
            or (client := _nvtx.client()) is None
        ):
            return
        self._training.late.tell()
        capture = self._capture
        if capture is not None:
            self._guarded(capture.at_exit)
        # What follows the last step is no update, unless the program broke off in the middle of one.
        broke_off = hasattr(sys, "last_value") or (capture is not None and capture.saw_backward())
        if self._by_steps and not broke_off:
            client.ask("cancel")
