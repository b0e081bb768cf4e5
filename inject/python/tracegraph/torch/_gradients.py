"""Each parameter's gradient as the backward pass leaves it. By the optimizer's step, clipping has changed the norms,
and has spread one NaN to them all."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ._graphs import capturing
from ._guard import guarded
from ._models import dtype_name
from ._patches import Patches
from ._storages import Storage, Storages
from ._turns import parameters_of
from ._values import norm

Unwatched = Callable[[], contextlib.AbstractContextManager[object]]


@dataclasses.dataclass
class Watched:
    root: str | None
    key: str
    parameter: Any
    optimized: bool = True
    norm: float | None = None
    scale: float | None = None
    has_turn: bool = False  # Its optimizer has stepped in this step.
    stepped: bool = False  # A later backward pass, such as a generator's, is not what its optimizer used.
    reached: bool = False
    before: tuple[int, int] | None = None
    # While its gradient still holds what an earlier step has used: that gradient's id, and its norm.
    leftover: tuple[int, float] | None = None
    added_to_leftover: bool = False

    def version(self) -> tuple[int, int] | None:
        gradient = self.parameter.grad
        return None if gradient is None else (id(gradient), gradient._version)

    def state(self) -> tuple[int, float] | None:
        gradient = self.parameter.grad
        return None if gradient is None else (id(gradient), norm(gradient))


class Gradients:
    def __init__(self, watched: list[Watched], unwatched: Unwatched, storages: Storages) -> None:
        self.watched = {id(each.parameter): each for each in watched}
        self.saw_backward = False
        self._unwatched = unwatched
        self._storages = storages
        self._inputs: dict[str, tuple[float, Storage | None]] = {}
        self._leaves: list[Any] = []
        self._asked_for: set[int] = set()
        self._hooks = Patches()
        for each in watched:
            each.before = each.version()
            self._hooks.add(each.parameter.register_hook(functools.partial(self._arrives, each)).remove)

    def _arrives(self, watched: Watched, gradient: Any) -> None:
        """An optimizer that runs in the backward pass leaves no gradient to read afterwards."""
        if gradient is not None and not watched.stepped and watched.optimized:
            watched.reached = True
            with guarded(), self._unwatched():
                if not capturing():
                    watched.norm = norm(gradient)

    def before_backward(self, nodes: list[Any], inputs: Any) -> None:
        """A leaf is no data if the model made it, as checkpointing with frozen embeddings needs."""
        self.saw_backward = True
        self._asked_for.update(map(id, tree_leaves(inputs)))
        leaves = (node.variable for node in nodes if node.name() == "torch::autograd::AccumulateGrad")
        self._leaves = [
            leaf
            for leaf in leaves
            if id(leaf) not in self.watched
            and id(leaf) not in self._asked_for
            and not isinstance(leaf, torch.nn.Parameter)
            and not ((storage := self._storages.known(leaf)) and storage.in_model)
        ]
        with self._unwatched():
            for watched in self.watched.values():
                watched.reached, watched.before = False, watched.version()
                if watched.leftover is not None and not watched.stepped and watched.state() != watched.leftover:
                    watched.leftover = None

    def after_backward(self) -> None:
        with self._unwatched():
            for watched in self.watched.values():
                changed = watched.version() != watched.before
                # FSDP sets gradients without autograd's reaching the parameter.
                if not watched.stepped and watched.version() is not None and (watched.reached or changed):
                    watched.norm = norm(watched.parameter.grad)
                    if watched.leftover is not None and changed:
                        watched.leftover, watched.added_to_leftover = (id(watched.parameter.grad), watched.norm), True
            for leaf in self._leaves:
                if leaf.grad is not None:
                    self._inputs[f"{dtype_name(leaf)}{list(leaf.shape)}"] = (
                        norm(leaf.grad),
                        self._storages.known(leaf.grad),
                    )
        self._leaves = []

    def unread_inputs(self) -> dict[str, float]:
        """Adversarial training reads its inputs' gradients."""
        return {key: value for key, (value, storage) in self._inputs.items() if not (storage and storage.was_read)}

    def before_step(self, optimizer: Any, scaler: Any, has_closure: bool) -> None:
        with self._unwatched():
            scale = scaler.get_scale() if scaler is not None and scaler.is_enabled() else None
            for parameter in parameters_of(optimizer):
                if (watched := self.watched.get(id(parameter))) is None:
                    continue
                watched.has_turn, watched.stepped, watched.scale = True, not has_closure, scale
                if watched.leftover is not None and id(parameter.grad) != watched.leftover[0]:
                    watched.leftover = None
                # The program has assigned it. Zeros may be just a gradient that was cleared.
                if watched.norm is None and not has_closure and watched.version() not in (None, watched.before):
                    watched.norm = norm(parameter.grad) or None

    def stop(self) -> None:
        self._hooks.undo()
