"""Between captures only the times of steps matter, and those can wait. After a step has emptied the processor's
caches, a call into the library costs several times as much as noting the time."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable

from .. import _nvtx

PERIOD_NS = 1_000_000_000
BEGAN, DUE = range(2)


class LateUpdates:
    def __init__(self, on_report: Callable[[int], None]) -> None:
        """`on_report` gets the library's answer to each report that was due."""
        self.allowed = False
        self.times: list[int] = []  # On the monotonic clock.
        self._memory = (ctypes.c_int64 * 2)()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._memory))  # The library reads it until the process ends.
        # When the open step began, for the watchdog, and when to report next, which the library brings forward.
        self.shared = memoryview(self._memory).cast("B").cast("q")
        self._on_report = on_report
        self._told = 0

    def share(self, client: _nvtx.Client) -> None:
        client.ask(f"share {ctypes.addressof(self._memory)}")

    def count(self) -> int:
        return self._told + len(self.times)

    def report(self) -> None:
        self.shared[DUE] = time.monotonic_ns() + PERIOD_NS
        self._on_report(self.tell())

    def tell(self) -> int:
        if not self.times or (client := _nvtx.client()) is None:
            return 0
        now = time.monotonic_ns()
        answer = client.ask("updates " + " ".join([str(now - each) for each in self.times]))
        self._told += len(self.times)
        self.times.clear()
        self.shared[BEGAN] = 0
        return answer
