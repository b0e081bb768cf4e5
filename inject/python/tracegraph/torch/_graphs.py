"""CUDA graphs. Nothing runs while one is being captured, and reading a value back would spoil the capture."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import torch

from ._guard import guarded
from ._patches import Function, Patches

_BUILT_WITH_CUDA = torch.backends.cuda.is_built()


@dataclasses.dataclass
class _Graph:
    holds_update: bool = False
    replayed: bool = False


_CAPTURED_BEFORE_US = _Graph(replayed=True)
_open: dict[int, _Graph] = {}  # Being captured, on any thread, by `id`.


def capturing() -> bool:
    """A capture may also have been begun from C++ or by another library."""
    if _open:
        return True
    if _BUILT_WITH_CUDA and not torch.cuda.is_initialized():  # Asking would start CUDA.
        return False
    try:
        return bool(torch.cuda.is_current_stream_capturing())
    except RuntimeError:  # A build without CUDA.
        return False


class GraphObserver(Protocol):
    def before_graph_capture(self) -> None: ...
    def after_graph_capture(self, holds_update: bool) -> None: ...
    def replay(self, holds_update: bool, first: bool, run: Callable[[], Any]) -> Any: ...


class Graphs:
    def __init__(self, patches: Patches, observer: GraphObserver) -> None:
        self._observer = observer
        self._known: dict[int, _Graph] = {}  # By `id`.
        patches.wrap(torch.cuda.CUDAGraph, "capture_begin", self._wrap_begin)
        patches.wrap(torch.cuda.CUDAGraph, "capture_end", self._wrap_end)
        patches.wrap(torch.cuda.CUDAGraph, "replay", self._wrap_replay)

    def note_update(self) -> None:
        """An optimizer has stepped, or the model was called, inside the capture."""
        for graph in list(_open.values()):
            graph.holds_update = True

    def _forget(self, key: int) -> None:
        self._known.pop(key, None)
        _open.pop(key, None)  # A capture that is never ended must not silence us for good.

    def _wrap_begin(self, original: Function) -> Function:
        def capture_begin(graph: Any, *args: Any, **kwargs: Any) -> Any:
            with guarded():
                self._observer.before_graph_capture()
            result = original(graph, *args, **kwargs)
            with guarded():
                weakref.finalize(graph, self._forget, id(graph)).atexit = False
                _open[id(graph)] = self._known[id(graph)] = _Graph()
            return result

        return capture_begin

    def _wrap_end(self, original: Function) -> Function:
        def capture_end(graph: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                return original(graph, *args, **kwargs)
            finally:
                with guarded():
                    if (ended := _open.pop(id(graph), None)) is not None:
                        self._observer.after_graph_capture(ended.holds_update)

        return capture_end

    def _wrap_replay(self, original: Function) -> Function:
        def replay(graph: Any, *args: Any, **kwargs: Any) -> Any:
            known = self._known.get(id(graph), _CAPTURED_BEFORE_US)
            first, known.replayed = not known.replayed, True
            return self._observer.replay(known.holds_update, first, lambda: original(graph, *args, **kwargs))

        return replay
