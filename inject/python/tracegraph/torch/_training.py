"""Finds the steps of a training loop. One ends when every optimizer in use has stepped.

PyTorch's own step hooks miscount: GradScaler skips steps, a subclass that calls `super().step()` fires them twice, and
an optimizer that runs in the backward pass fires them once a parameter. So `step` itself is wrapped, and the scaler's.
"""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import torch

from ._guard import guarded
from ._late_updates import BEGAN, DUE, LateUpdates
from ._patches import Function, Patches
from ._turns import Turns

# A step waits through this many repeated steps of one optimizer for another that is in use.
_MOST_REPEATS = 32
_WATCHED_UPDATES = 2  # Which are in use is found out in the first ones.


class StepObserver(Protocol):
    def step(self, optimizer: Any, scaler: Any, run: Callable[[], Any]) -> Any: ...


class Training:
    def __init__(
        self, patches: Patches, on_created: Callable[[], None], on_update: Callable[[], None], late: LateUpdates
    ) -> None:
        self.observer: StepObserver | None = None
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        self.has_stepped = False
        self.late = late
        self.turns = Turns()
        self.stepped_last: set[int] = set()  # The ids of the optimizers of the step before the open one.
        self._steps = 0
        self._last_steps: dict[int, int] = {}  # By the optimizer's id: `_steps` at its last step.
        self._repeats = 0
        self._updates = 0
        self._lone = 0  # The id of an optimizer whose every step ends a step that may be told late.
        self._plain = True  # One step passes through only one of our wrappers.
        self._patches = patches
        self._on_created = on_created
        self._on_update = on_update
        self._wrapped: set[type] = set()
        self._awaited: set[int] = set()
        self._stepped: set[int] = set()
        self._stepping = False
        self._backwards: int | None = None  # How many are running, once they are watched.
        self._due = False

        def wrap_init(original: Function) -> Function:
            def __init__(optimizer: Any, *args: Any, **kwargs: Any) -> None:
                original(optimizer, *args, **kwargs)
                with guarded():
                    self.add(optimizer)

            return __init__

        def wrap_scaler(original: Function) -> Function:
            def step(scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
                return self._step(original, optimizer, scaler, (scaler, optimizer, *args), kwargs)

            return step

        patches.wrap(torch.optim.Optimizer, "__init__", wrap_init)
        patches.wrap(getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler, "step", wrap_scaler)

    def parameters(self) -> dict[int, Any]:
        return {id(p): p for optimizer in self.optimizers for group in optimizer.param_groups for p in group["params"]}

    def tell_at_once(self) -> None:
        self.late.allowed, self._lone = False, 0

    def add(self, optimizer: Any) -> None:
        self._lone = 0
        self.optimizers.add(optimizer)
        self._awaited.add(id(optimizer))
        weakref.finalize(optimizer, self._awaited.discard, id(optimizer)).atexit = False

        def wrap(original: Function) -> Function:
            late, note, clock, identity = self.late, self.late.times.append, time.monotonic_ns, id
            shared, began, due = late.shared, BEGAN, DUE

            def step(*args: Any, **kwargs: Any) -> Any:
                if not args:
                    return original(**kwargs)
                if identity(args[0]) != self._lone:
                    return self._step(original, args[0], None, args, kwargs)
                result = original(*args, **kwargs)
                shared[began] = now = clock()
                note(now)
                if now > shared[due]:
                    late.report()
                return result

            return step

        if type(optimizer) not in self._wrapped:
            self._wrapped.add(type(optimizer))
            self._patches.wrap(type(optimizer), "step", wrap)
        if "step" in vars(optimizer):  # A scheduler that came before us calls the function that it found then.
            reference, self._plain = weakref.ref(optimizer), False
            self._patches.wrap(
                optimizer,
                "step",
                lambda original: lambda *args, **kwargs: self._step(original, reference(), None, args, kwargs),
            )
        if not self.has_stepped:
            self._on_created()

    def _step(
        self, original: Function, optimizer: Any, scaler: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if self._stepping:
            self._stepped.add(id(optimizer))
            return original(*args, **kwargs)
        self._lone = 0
        key, stepped, observer = id(optimizer), self._stepped, self.observer
        repeats = key in stepped and key in self._awaited
        self._stepping = self.has_stepped = True
        first = key not in self._last_steps
        self._check_gradients(optimizer, first)
        try:
            result = (
                original(*args, **kwargs)
                if observer is None
                else observer.step(optimizer, scaler, lambda: original(*args, **kwargs))
            )
        finally:
            self._stepping = False
        self._check_gradients(optimizer, first)  # A closure has made them by now.
        self._note_step(optimizer, repeats)
        if stepped >= self._awaited:
            if not self._awaited:
                self._awaited.add(key)
            self.stepped_last, self._repeats = set(stepped), 0
            self._updates += 1
            stepped.clear()
            self.turns.stop_watching()
            if torch._C._current_graph_task_id() < 0:
                self._on_update()
                if (
                    self.late.allowed
                    and scaler is None
                    and self._plain
                    and self.turns.settled(optimizer)
                    and len(self._wrapped) == len(self._awaited) == 1
                ):
                    self._lone = key if key in self._awaited else 0
            else:
                self._end_with_backward()
        return result

    def _check_gradients(self, optimizer: Any, first: bool) -> None:
        if optimizer is not None and not self.turns.settled(optimizer):
            with guarded():
                self.turns.check(optimizer, first)

    def _note_step(self, optimizer: Any, repeats: bool) -> None:
        key, stepped, in_use = id(optimizer), self._stepped, self.turns.in_use
        self._steps += 1
        if key not in self._awaited and self._steps - self._last_steps.get(key, 0) <= _MOST_REPEATS and self._awaited:
            self._awaited.add(key)
            in_use.add(key)
        self._last_steps[key] = self._steps
        stepped.add(key)
        if repeats:
            self._repeats += 1
            self.turns.stop_watching()
            self._awaited &= stepped | in_use if self._repeats < _MOST_REPEATS else stepped
            # The others are not in this loop. One step's end went unnoticed.
            if stepped >= self._awaited:
                self._on_update()
        elif self._updates < _WATCHED_UPDATES and len(stepped) == 1 and torch._C._current_graph_task_id() < 0:
            with guarded():
                self.turns.watch_use([each for each in self.optimizers if id(each) not in stepped], optimizer)

    def _end_with_backward(self) -> None:
        if self._backwards:
            self._due = True
            return
        if self._backwards is None:
            self._backwards = 0
            self._patches.wrap(torch.autograd, "backward", self._wrap_backward)
        self._on_update()

    def _wrap_backward(self, original: Function) -> Function:
        def backward(*args: Any, **kwargs: Any) -> Any:
            before = self._backwards or 0
            self._backwards = before + 1
            try:
                return original(*args, **kwargs)
            finally:
                self._backwards = before
                if self._due and not before:
                    self._due = False
                    self._on_update()

        return backward
