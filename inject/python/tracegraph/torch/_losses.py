"""Watches the loss of every backward pass for the first that is not finite. The CPU never waits for the GPU."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from .. import _nvtx
from ._graphs import capturing
from ._guard import report
from ._patches import Function, Patches
from ._stacks import stack_here

_MOST_HELD = 4096
_PATIENCE_AT_EXIT = 2.0


class Losses:
    def __init__(self, patches: Patches, step: Callable[[], int], on_found: Callable[[], int]) -> None:
        """`step` is the hooks' own count of steps. `on_found` returns what the library's count is ahead of that."""
        self.capturing = False  # Our own operators and memcpys must stay out of a capture.
        self._step = step
        self._on_found = on_found
        self._watching = True
        self._stack: int | None = None
        self._held: list[tuple[int, Any]] = []  # Losses on the GPU, each with its step.
        self._copies: list[tuple[list[int], Any, Any]] = []  # Steps, their losses on the way to the CPU, and an event.
        patches.wrap(torch.autograd, "backward", self._wrap)

    def _wrap(self, original: Function) -> Function:
        tensor_type, item = torch.Tensor, torch.Tensor.item

        # The first branch is the whole cost of a step on the CPU, so it makes one call.
        def backward(*args: Any, **kwargs: Any) -> Any:
            if self._watching and args and type(loss := args[0]) is tensor_type and not loss.ndim:
                try:
                    if not loss.is_cpu or self.capturing:
                        self._note(loss)
                    elif (value := item(loss)) - value:
                        self._found(self._step(), value)
                except Exception as error:
                    self._give_up(error)
            return original(*args, **kwargs)

        return backward

    def _note(self, loss: Any) -> None:
        with torch._C._DisableTorchDispatch():
            if loss.is_cpu:
                if (value := loss.item()) - value:
                    self._found(self._step(), value)
            elif loss.is_cuda and len(self._held) < _MOST_HELD and not capturing():
                if self._stack is None and (client := _nvtx.client()) is not None:
                    self._stack = stack_here(client) or 0
                # torch.compile's CUDA graphs write each step's loss to the same place.
                if "torch._inductor.cudagraph_trees" not in sys.modules:
                    self._held.append((self._step(), loss.detach()))
                elif not self.capturing:
                    self._held.append((self._step(), loss.detach().clone()))

    def _give_up(self, error: Exception) -> None:
        self.stop()
        report(error)

    def stop(self) -> None:
        self._watching, self._held, self._copies = False, [], []

    def _found(self, step: int, value: float) -> None:
        self.stop()
        if (client := _nvtx.client()) is not None:
            stack = self._stack or stack_here(client)
            client.send("non_finite_loss", step=step + self._on_found(), value=str(value).lstrip("-"), stack=stack)

    def check(self) -> None:
        """Reads the losses that have reached the CPU, and sends the others on their way. Call it between steps."""
        try:
            while self._copies and self._copies[0][2].query():
                steps, values, _ = self._copies.pop(0)
                for step, value in zip(steps, values.tolist(), strict=True):
                    if self._watching and value - value:
                        self._found(step, value)
            groups: dict[Any, list[tuple[int, Any]]] = {}
            for step, loss in self._held:
                groups.setdefault((loss.device, loss.dtype), []).append((step, loss))
            self._held = []
            for (device, _), group in groups.items():
                values = torch.stack([loss for _, loss in group]).to("cpu", non_blocking=True)
                self._copies.append(
                    ([step for step, _ in group], values, torch.cuda.current_stream(device).record_event())
                )
        except Exception as error:
            self._give_up(error)

    def check_last(self) -> None:
        deadline = time.monotonic() + _PATIENCE_AT_EXIT
        self.check()
        while self._copies and time.monotonic() < deadline:
            time.sleep(0.001)
            self.check()
