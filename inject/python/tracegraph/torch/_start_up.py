"""Tells when the captured step belongs to the program's start-up, so that the library can capture a later one."""

from __future__ import annotations

from typing import NamedTuple

# DDP times itself with CUDA events in its first 10 iterations, and waits for each one's events in the next.
_FIRST_TYPICAL_UNDER_DDP = 12
_DDP = f"DDP waits for its own timers in every step before step {_FIRST_TYPICAL_UNDER_DDP}"
_SETS_UP_GRAPH = "it captures a CUDA graph, or replays one for the first time"
_RUNS_EAGERLY = "it runs eagerly, and later steps replay a CUDA graph"

_STEADY_STREAK = 2  # One replay may be a server's check of a graph that it has just captured, or an evaluation.
_UNTIL_FURTHER_NOTICE = 1000
_MOST_RETAKES = 3


class Later(NamedTuple):
    updates: int  # From the open one to the first that is typical.
    reason: str


class StartUp:
    def __init__(self) -> None:
        self.number = 0  # Of the open step. It is no longer kept up once steps are told late.
        self.sets_up_graph = False  # These two are about the open step.
        self.replays = False
        self._under_ddp = False
        self._sampled = False
        self._in_sample = False  # The step that ended last was a captured one.
        self._sample_replays = True  # These two are about the captured steps: all of them, and any.
        self._sample_sets_up = False
        self._streak = 0
        self._retakes = 0

    def found_ddp(self) -> Later | None:
        self._under_ddp = True
        return self._later(0, _DDP) if self.number + 1 < _FIRST_TYPICAL_UNDER_DDP else None

    def end_update(self, captured: bool) -> Later | None:
        sets_up, replays = self.sets_up_graph, self.replays
        self.sets_up_graph = self.replays = False
        self._sampled |= captured
        if not self._sampled:
            return self._later(1, _SETS_UP_GRAPH) if sets_up else None
        if captured and not self._in_sample:
            self._sample_sets_up, self._sample_replays, self._streak = False, True, 0
        self._in_sample = captured
        if captured:
            self._sample_sets_up |= sets_up
            self._sample_replays &= replays
            return self._later(_UNTIL_FURTHER_NOTICE, _SETS_UP_GRAPH) if sets_up else None
        better = not sets_up and (self._sample_sets_up or (replays and not self._sample_replays))
        self._streak = self._streak + 1 if better else 0
        if self._streak != _STEADY_STREAK or self._retakes == _MOST_RETAKES:
            return None
        self._retakes += 1
        reason = _SETS_UP_GRAPH if self._sample_sets_up else _RUNS_EAGERLY
        self._sample_sets_up, self._sample_replays = False, True
        return self._later(0, reason)

    def _later(self, updates: int, reason: str) -> Later:
        return Later(max(updates, _FIRST_TYPICAL_UNDER_DDP - self.number if self._under_ddp else 0), reason)
