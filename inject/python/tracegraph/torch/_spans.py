"""The spans of a step: data loading, the phases, and modules in both directions. Nothing here synchronises."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import torch

from .._nvtx import Client
from ._batches import Batches
from ._compile import CompileWatch
from ._guard import guarded, report
from ._models import Models
from ._patches import Function, Patches
from ._recomputation import watch_recomputation

Names = tuple[bytes, ...]
_sequence_number = torch._C._autograd._get_sequence_nr
_graph_task = torch._C._current_graph_task_id

_NOTABLE_NS = 1_000_000  # A stretch of our own work that is this long is reported.


class Listener(Protocol):
    def opened(self, name: bytes) -> None: ...
    def before_backward(self, nodes: list[Any], inputs: Any) -> None: ...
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
    """One stack serves the step's thread and autograd's, since the first waits while the second runs. The ranges are
    of the start/end kind, which either can end, and which cannot unbalance the program's own pushes."""

    def __init__(self, client: Client, models: Models, compile: CompileWatch) -> None:
        self.listener: Listener | None = None
        self.names: list[bytes] = []
        self.batches = Batches()
        self.saw_backward = False  # In this step.
        self.ever_saw_backward = False
        self._client = client
        self._models = models
        self._compile = compile
        self._ranges: list[int] = []

        self._marks: list[tuple[int, Names]] = []  # From this autograd sequence number on, these modules were running.
        self._modules: Names = ()
        self._thread = 0
        self._backward_depth = 0
        self._around_compiled: tuple[int, Names] | None = None
        self._interrupted: list[list[bytes]] = []  # The backward spans that recomputations have closed.
        self._patches = Patches()
        self._module_hooks = Patches()

    def attach(self) -> None:
        self._thread = threading.get_ident()
        self._patches.wrap(torch.autograd, "backward", self._wrap_backward)
        self._patches.wrap(torch.autograd, "grad", self._wrap_backward)
        self._patches.wrap(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._wrap_loader)
        with guarded():
            watch_recomputation(self._patches, self._begin_recomputation, self._end_recomputation)
        self._compile.listener = self
        self.hook_modules()

    def hook_modules(self) -> None:
        """A module's own hooks turn off fused paths, and global ones put every call on a slower path."""
        self._module_hooks.undo()
        if not self._compile.used() or (self._compile.watches_regions and not self._compile.regions):
            self._module_hooks.wrap(torch.nn.Module, "_call_impl", self._wrap_module)

    def enter_compiled(self, module: Any) -> None:
        self._module_hooks.undo()
        if module is not None and threading.get_ident() == self._thread and _graph_task() < 0:
            self._around_compiled = (len(self.names), self._modules)
            if b"forward" not in self.names:
                self._open(b"forward")
            if (name := self._models.span_of(module)) is not None:
                self._modules = (*self._modules, name)
                self._marks.append((_sequence_number(), self._modules))
                self._open(name)

    def leave_compiled(self) -> None:
        if self._around_compiled is not None and threading.get_ident() == self._thread:
            (depth, self._modules), self._around_compiled = self._around_compiled, None
            self._marks.append((_sequence_number(), self._modules))
            self._close_to(depth)
        self.hook_modules()

    def compiling(self, run: Callable[[], Any]) -> Any:
        """The compiler runs modules and backward passes of its own, which get no spans."""

        def unseen() -> Any:
            thread = self._thread
            self._thread = 0 if self._here() else thread
            try:
                return run()
            finally:
                self._thread = thread

        return self.spanning(b"torch.compile", unseen)()

    def detach(self) -> None:
        self._compile.listener = None
        self._module_hooks.undo()
        self._patches.undo()
        self._close_to(0)
        self._thread = 0

    @contextlib.contextmanager
    def _own_work(self) -> Iterator[None]:
        began = time.perf_counter_ns()
        with guarded():
            yield
        if (duration := time.perf_counter_ns() - began) >= _NOTABLE_NS:
            self._client.send("overhead", duration_ns=duration)

    def _begin_recomputation(self) -> None:
        """It begins inside whichever node first needs a saved tensor, and is no part of that node's module."""
        if self._here() and _graph_task() >= 0:
            self._interrupted.append(self.names[self._backward_depth :])
            self._close_to(self._backward_depth)
            self._open(b"recompute")

    def _end_recomputation(self) -> None:
        if self._interrupted and self._here():
            self._close_to(self._backward_depth)
            for name in self._interrupted.pop():
                self._open(name)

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
        if self.listener is not None:
            self.listener.opened(name)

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

    def _wrap_module(self, original: Function) -> Function:
        names, ranges, marks, start, end = self.names, self._ranges, self._marks, self._client.start, self._client.end
        models = self._models

        # This runs for every module of the timed step, so it makes few calls.
        def call(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread and not self._here():
                return original(*args, **kwargs)
            name = None
            try:
                if models.knows(args[0]):
                    name = models.span_of(args[0])
                else:
                    with self._own_work():
                        name = models.span_of(args[0])
            except Exception as error:
                report(error)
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
                if self.listener is not None:
                    self.listener.opened(name)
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
            self._backward_depth = depth + 1
            handles: list[Any] = []
            with self._own_work():
                nodes = _graph(args[0] if args else kwargs.get("tensors", kwargs.get("outputs")))
                handles = self._mark_modules(nodes, depth + 1)
                if listener is not None:
                    listener.before_backward(nodes, args[1] if len(args) > 1 else kwargs.get("inputs"))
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
