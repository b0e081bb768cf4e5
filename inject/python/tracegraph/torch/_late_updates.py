"""Once the capture is over, only the times of updates matter, and those can wait. After a step has emptied the
processor's caches, a call into the library costs several times as much as noting the time."""

from __future__ import annotations

import time

from .. import _nvtx

_PERIOD_NS = 1_000_000_000


class LateUpdates:
    def __init__(self) -> None:
        self.allowed = False
        self.times: list[int] = []  # On the monotonic clock.
        self.due = 0
        self._told = 0

    def count(self) -> int:
        return self._told + len(self.times)

    def tell(self) -> None:
        if not self.times or (client := _nvtx.client()) is None:
            return
        now = time.monotonic_ns()
        client.ask("updates " + " ".join([str(now - each) for each in self.times]))
        self._told += len(self.times)
        self.times.clear()
        self.due = now + _PERIOD_NS
