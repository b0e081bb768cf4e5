"""Reports a failed allocation with what was live at that moment. The program's exception is never touched.

The CUDA allocator tells an observer of every failure. The CPU allocator has no such hook, so there only an exception
that ends the program or a thread is seen.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import torch

from .. import _nvtx
from ._guard import guarded
from ._live_memory import LiveMemory
from ._patches import Function, Patches
from ._stacks import describe_stack

_MOST_SURVIVED = 3  # cuDNN's search for an algorithm may fail often, and taking stock is slow.
_SETTLED_STEP = 3  # By then the optimizer has made its state.
_ON_CPU = re.compile(r"DefaultCPUAllocator: .*?you tried to allocate (\d+) bytes")
_ON_GPU = re.compile(r"out of memory\. Tried to allocate ([\d.]+) (bytes|KiB|MiB|GiB)(?:\. GPU (\d+))?")
_UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
_PAGE = os.sysconf("SC_PAGE_SIZE")

Place = tuple[FrameType, int]


def _in_use() -> dict[str, int]:
    """By device. On the CPU it is the resident memory."""
    levels = {}
    with contextlib.suppress(OSError), open("/proc/self/statm", "rb") as file:
        levels["cpu"] = int(file.read().split()[1]) * _PAGE
    if torch.cuda.is_initialized():
        device = torch.cuda.current_device()
        if stats := torch.cuda.memory_stats_as_nested_dict(device):
            levels[f"cuda:{device}"] = stats["allocated_bytes"]["all"]["current"]
    return levels


class OutOfMemory:
    def __init__(self, patches: Patches, optimizers: Iterable[Any], step: Callable[[], int]) -> None:
        """`step` returns the library's number for the open step."""
        self._optimizers = optimizers
        self._step = step
        self._survived = 0
        self._ended = False
        self._last: dict[str, object] | None = None  # The report of the latest failure on a GPU, if there is one.
        self._room: dict[str, int] = {}  # What the driver had at that failure.
        self._first_levels: dict[str, int] = {}
        self._levels: dict[str, int] = {}
        if hasattr(torch._C, "_cuda_attach_out_of_memory_observer"):
            # Attaching it starts CUDA, so that waits until the program does.
            torch.cuda._lazy_call(lambda: torch._C._cuda_attach_out_of_memory_observer(self._observe))
        # A spawned worker's wrapper catches the exception, and then exits.
        patches.wrap(sys, "exit", lambda original: self._wrap(original, lambda *_: sys.exc_info()[1]))
        patches.wrap(threading, "excepthook", lambda original: self._wrap(original, lambda given: given.exc_value))

    def _wrap(self, original: Function, error_of: Function) -> Function:
        def ending(*args: Any, **kwargs: Any) -> Any:
            with guarded():
                self.note_fatal(error_of(*args))
            return original(*args, **kwargs)

        return ending

    def between_steps(self, step: int) -> None:
        if step >= _SETTLED_STEP:
            self._levels = _in_use()
            self._first_levels = self._levels | self._first_levels

    def _observe(self, device: int, requested: int, capacity: int, free: int) -> None:
        with guarded():
            self._survived += 1
            self._last, self._room = None, {"capacity_bytes": capacity, "free_bytes": free}
            if self._survived <= _MOST_SURVIVED:
                # The autograd thread has no frames of the program's.
                thread = threading.main_thread().ident if torch._C._current_graph_task_id() >= 0 else None
                frame = sys._current_frames()[thread] if thread else sys._getframe()
                places = list(traceback.walk_stack(frame))[::-1]
                self._last = self._describe(torch.device("cuda", device), requested, places)
                self._send(self._last, **self._room)

    def note_fatal(self, error: BaseException | None) -> None:
        """A framework may have raised another exception from the allocator's."""
        for _ in range(8):
            if error is None or self._ended:
                return
            message = str(error) if isinstance(error, RuntimeError) else ""
            places = list(traceback.walk_tb(error.__traceback__))
            if found := _ON_CPU.search(message):
                self._ended = True
                fields = self._describe(torch.device("cpu"), int(found[1]), places)
                self._send(fields, capacity_bytes=os.sysconf("SC_PHYS_PAGES") * _PAGE, fatal=True)
            elif (found := _ON_GPU.search(message)) and torch.cuda.is_initialized():
                self._ended = True
                device, size = torch.device("cuda", int(found[3] or 0)), int(float(found[1]) * _UNITS[found[2]])
                fields = self._last or self._describe(device, size, places)
                self._send(fields, **self._room, fatal=True, again=self._last is not None)
            error = error.__cause__ or error.__context__

    def _describe(self, device: Any, requested: int, places: list[Place]) -> dict[str, object]:
        client, step = _nvtx.client(), self._step()
        with torch._C._DisableTorchDispatch():
            live = LiveMemory(device, list(self._optimizers), [frame for frame, _ in places], step)
        on_gpu = device.type == "cuda"
        grown = self._levels.get(str(device), 0) - self._first_levels.get(str(device), 0)
        return {
            "device": str(device),
            "step": step,
            "requested_bytes": requested,
            "allocated_bytes": torch.cuda.memory_allocated(device) if on_gpu else live.bytes,
            "reserved_bytes": torch.cuda.memory_reserved(device) if on_gpu else None,
            "grown_bytes": max(grown if on_gpu else min(grown, live.bytes), live.grown_bytes),
            "grown_in": live.grown_in if 2 * live.grown_bytes > min(grown, live.bytes) else None,
            "stack": client and describe_stack(client, places),
            "live": list(live.rows()),
        }

    @staticmethod
    def _send(fields: dict[str, object], **more: object) -> None:
        if (client := _nvtx.client()) is not None:
            client.send("out_of_memory", **fields, **more)
