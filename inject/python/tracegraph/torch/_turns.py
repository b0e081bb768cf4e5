"""Parameters and optimizers that take turns: experts, task heads, a generator after several steps of its critic."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch

from ._patches import Patches

_LONGEST_WATCH = 2000  # Steps of an optimizer. After that a gradient that never came stays missing.


def parameters_of(optimizer: Any) -> list[Any]:
    return [parameter for group in getattr(optimizer, "param_groups", ()) for parameter in group["params"]]


class Turns:
    def __init__(self) -> None:
        self.may_hook: Callable[[], bool] = lambda: True
        self.on_first_gradient: Callable[[int], None] = lambda _: None
        self.latecomers: set[int] = set()  # The ids of parameters that had no gradient at first, and one later.
        self.in_use: set[int] = set()  # The ids of optimizers whose modules were called while they waited.
        self._unseen: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
        self._checks = 0
        self._hook = Patches()

    def settled(self, optimizer: Any) -> bool:
        return not self._unseen.get(optimizer, True)

    def never_had_gradient(self) -> set[int]:
        return {id(parameter) for unseen in self._unseen.values() for parameter in unseen}

    def check(self, optimizer: Any, first: bool) -> None:
        """Looks only at the parameters that have had no gradient so far, so for most models it soon costs nothing."""
        unseen = self._unseen.get(optimizer)
        if unseen is None:
            unseen = [each for each in parameters_of(optimizer) if each.is_leaf and each.requires_grad]
        elif not unseen:
            return
        for parameter in () if first else unseen:
            if parameter.grad is not None:
                self.latecomers.add(id(parameter))
                self.on_first_gradient(id(parameter))
        self._checks += 1
        self._unseen[optimizer] = [each for each in unseen if each.grad is None and self._checks < 2 * _LONGEST_WATCH]

    def watch_use(self, waiting: Iterable[Any], stepped: Any) -> None:
        """An optimizer that has not stepped yet is part of the loop if its own modules run in it."""
        self.stop_watching()
        shared = set(map(id, parameters_of(stepped)))
        owners = {id(p): id(each) for each in waiting for p in parameters_of(each) if id(p) not in shared}

        def called(module: Any, _: object) -> None:
            self.in_use.update(owners[id(p)] for p in vars(module).get("_parameters", {}).values() if id(p) in owners)

        if owners and self.may_hook():
            self._hook.add(torch.nn.modules.module.register_module_forward_pre_hook(called).remove)

    def stop_watching(self) -> None:
        self._hook.undo()
