"""The spans of an update: data loading, the phases, and modules in both directions. Nothing here synchronises."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol

import torch

from .._nvtx import Client
from ._batches import Batches
from ._guard import guarded, report
from ._models import Models
from ._patches import Function, Patches

Names = tuple[bytes, ...]
_sequence_number = torch._C._autograd._get_sequence_nr
_graph_task = torch._C._current_graph_task_id


class Listener(Protocol):
    def before_backward(self, nodes: list[Any]) -> None: ...
    def after_backward(self) -> None: ...
    def before_step(self, optimizer: Any, scaler: Any) -> None: ...


def _graph(outputs: Any) -> list[Any]:
    tensors = outputs if isinstance(outputs, (list, tuple)) else [outputs]
    nodes = [node for tensor in tensors if (node := getattr(tensor, "grad_fn", None)) is not None]
    seen = {None, *nodes}
    for node in nodes:
        for earlier, _ in node.next_functions:
            if earlier not in seen:
                seen.add(earlier)
                nodes.append(earlier)
    return nodes


class Spans:
    """One stack serves the update's thread and autograd's, since the first waits while the second runs. The ranges are
    of the start/end kind, which either can end, and which cannot unbalance the program's own pushes."""

    def __init__(self, client: Client, models: Models) -> None:
        self.listener: Listener | None = None
        self.names: list[bytes] = []
        self.batches = Batches()
        self.saw_backward = False  # In this update.
        self.ever_saw_backward = False
        self._client = client
        self._models = models
        self._ranges: list[int] = []

        self._marks: list[tuple[int, Names]] = []  # From this autograd sequence number on, these modules were running.
        self._modules: Names = ()
        self._thread = 0
        self._patches = Patches()
        self._module_hooks = Patches()

    def attach(self, compiled: bool) -> None:
        self._thread = threading.get_ident()
        self._patches.wrap(torch.autograd, "backward", self._wrap_backward)
        self._patches.wrap(torch.autograd, "grad", self._wrap_backward)
        self._patches.wrap(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._wrap_loader)
        if compiled:
            self.leave_modules()
            return
        # A module's own hooks turn off fused paths, and global ones put every call on a slower path.
        self._module_hooks.wrap(torch.nn.Module, "_call_impl", self._wrap_module)

    def leave_modules(self) -> None:
        """Only the call of a compiled module can be marked, from outside."""
        self._module_hooks.undo()
        self._module_hooks.wrap(
            sys.modules["torch._dynamo.eval_frame"].OptimizedModule,
            "__call__",
            self._wrap_compiled,
        )

    def detach(self) -> None:
        self._module_hooks.undo()
        self._patches.undo()
        self._close_to(0)
        self._thread = 0

    def next_update(self) -> None:
        self._marks.clear()
        self.saw_backward = False

    def phase(self) -> str | None:
        if _graph_task() >= 0:
            return "backward"
        return next(
            (
                name.decode()
                for name in reversed(self.names)
                if name in (b"forward", b"backward", b"optimizer", b"data_loader")
            ),
            None,
        )

    def _here(self) -> bool:
        return threading.get_ident() == self._thread or (self._thread != 0 and _graph_task() >= 0)

    def _open(self, name: bytes) -> None:
        self.names.append(name)
        self._ranges.append(self._client.start(name))

    def _close_to(self, depth: int) -> None:
        while len(self._ranges) > depth:
            self._client.end(self._ranges.pop())
            self.names.pop()

    def spanning(self, name: bytes, call: Function) -> Function:
        def spanned(*args: Any, **kwargs: Any) -> Any:
            if not self._here() or self.names[-1:] == [name]:
                return call(*args, **kwargs)
            depth = len(self.names)
            self._open(name)
            try:
                return call(*args, **kwargs)
            finally:
                self._close_to(depth)

        return spanned

    def step(self, optimizer: Any, scaler: Any, run: Callable[[], Any]) -> Any:
        if self.listener is not None:
            self.listener.before_step(optimizer, scaler)
        return self.spanning(b"optimizer", run)()

    def _wrap_loader(self, original: Function) -> Function:
        spanned = self.spanning(b"data_loader", original)

        def load(*args: Any, **kwargs: Any) -> Any:
            batch = spanned(*args, **kwargs)
            if self._here() and b"data_loader" not in self.names:
                with guarded():
                    self.batches.note_loaded(batch)
            return batch

        return load

    def _wrap_compiled(self, original: Function) -> Function:
        spanned = self.spanning(b"forward", original)

        def call(*args: Any, **kwargs: Any) -> Any:
            if self._here() and not self.names:
                with guarded():
                    self.batches.note_call(args, kwargs)
            return spanned(*args, **kwargs)

        return call

    def _wrap_module(self, original: Function) -> Function:
        names, ranges, marks, start, end = self.names, self._ranges, self._marks, self._client.start, self._client.end

        # This runs for every module of the timed update, so it makes few calls.
        def call(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread and not self._here():
                return original(*args, **kwargs)
            try:
                name = self._models.span_of(args[0])
            except Exception as error:
                report(error)
                name = None
            depth, outer, forward = len(names), self._modules, _graph_task() < 0
            if forward and b"forward" not in names and names[:1] != [b"data_loader"]:
                with guarded():
                    self.batches.note_call(args, kwargs)
                self._open(b"forward")
            if name is not None:
                if forward:
                    self._modules = (*outer, name)
                    marks.append((_sequence_number(), self._modules))
                names.append(name)
                ranges.append(start(name))
            try:
                return original(*args, **kwargs)
            finally:
                while len(ranges) > depth:
                    end(ranges.pop())
                    names.pop()
                if forward:
                    self._modules = outer
                    marks.append((_sequence_number(), outer))

        return call

    def _wrap_backward(self, original: Function) -> Function:
        def backward(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread or _graph_task() >= 0:
                return original(*args, **kwargs)
            self.saw_backward = self.ever_saw_backward = True
            depth, listener = len(self.names), self.listener
            self._open(b"backward")
            handles: list[Any] = []
            with guarded():
                nodes = _graph(args[0] if args else kwargs.get("tensors", kwargs.get("outputs")))
                handles = self._mark_modules(nodes, depth + 1)
                if listener is not None:
                    listener.before_backward(nodes)
                del nodes
            try:
                return original(*args, **kwargs)
            finally:
                self._close_to(depth)
                for handle in handles:
                    handle.remove()
                if listener is not None:
                    listener.after_backward()

        return backward

    def _mark_modules(self, nodes: list[Any], depth: int) -> list[Any]:
        """Autograd runs its nodes by falling sequence number, so a hook is needed only where the module changes. A
        module's own backward hook would fail on in-place operations."""
        if not self._marks:
            return []
        numbered = {node._sequence_nr(): node for node in nodes}
        marks, highest = [(-1, ()), *self._marks], _sequence_number()
        current: Names = ()
        handles, last = [], None
        start, modules = marks.pop()
        for number in sorted(numbered, reverse=True):
            if number > highest:  # One that accumulates a gradient. It runs as soon as it can.
                continue
            while number < start:
                start, modules = marks.pop()
            last = numbered[number]
            if modules != current:
                handles.append(last.register_prehook(functools.partial(self._switch, modules, depth)))
                current = modules
        if last is not None:
            handles.append(last.register_hook(lambda *_: self._close_to(depth)))
        return handles

    def _switch(self, modules: Names, depth: int, _: object) -> None:
        shared = 0
        for wanted, running in zip(modules, self.names[depth:]):  # noqa: B905
            if wanted != running:
                break
            shared += 1
        self._close_to(depth + shared)
        for name in modules[shared:]:
            self._open(name)
