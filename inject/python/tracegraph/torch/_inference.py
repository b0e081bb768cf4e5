"""Finds the steps of a program that trains nothing. One begins with each call of the model."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from . import _models
from ._batches import Generation
from ._guard import guarded
from ._patches import Patches

_MOST_LISTED = 12


class Inference:
    """The model is the first module with parameters to be called or compiled, or the one that `wanted` names."""

    def __init__(self, wanted: str | None, on_update: Callable[[], None], describe: Callable[[str], None]) -> None:
        self.found = False
        self._describe = describe
        self._generation = Generation()
        self._wanted = wanted
        self._seen: dict[str, None] = {}  # The classes of the modules that were called, outermost first.
        self._on_update = on_update
        self.calling = False
        self._active = True
        self._patches = Patches()
        self._search = torch.nn.modules.module.register_module_forward_pre_hook(self._consider)

    def stop(self) -> None:
        self._active = False
        self._search.remove()
        self._patches.undo()

    def explain_miss(self) -> None:
        if self._wanted is not None and self._seen and not self.found:
            seen = ", ".join(list(self._seen)[:_MOST_LISTED])
            print(f"tracegraph: no module is named {self._wanted!r}; these were seen: {seen}", file=sys.stderr)

    def _pick(self, root: Any) -> Any:
        if self._wanted is None:
            return root if _models.has_parameters(root) else None
        named = (module for name, module in _models.walk(root) if self._wanted in (name, type(module).__name__))
        return next(named, None)

    def _consider(self, module: Any, _: object) -> None:
        if self.found or torch.utils.data.get_worker_info() is not None:
            return
        with guarded():
            self._seen[type(module).__name__] = None
            if (model := self._pick(module)) is not None:
                self._search.remove()
                self._count(model)
                if model is module:
                    self._on_update()

    def _counting(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*args: Any, **kwargs: Any) -> Any:
            if self.calling or not self._active:
                return call(*args, **kwargs)
            self._on_update()
            if kwargs and (words := self._generation.describe(kwargs)):
                self._describe(words)
            self.calling = True
            try:
                return call(*args, **kwargs)
            finally:
                self.calling = False

        return counted

    def _count(self, model: Any) -> None:
        """A hook on the module would turn off fused inference paths. This attribute does not, and is never pickled."""
        self.found = True
        previous = model._compiled_call_impl
        counted = vars(model)["_compiled_call_impl"] = self._counting(
            previous or (lambda *args, **kwargs: model._call_impl(*args, **kwargs))
        )
        self._patches.add(
            lambda: (
                vars(model).get("_compiled_call_impl") is counted and vars(model).update(_compiled_call_impl=previous)
            )
        )

    def on_compile(self, given: Any, compiled: Any) -> Any:
        """Calls can be counted only outside compiled code."""
        self._search.remove()
        module = given if isinstance(given, torch.nn.Module) else getattr(given, "__self__", None)
        if not self._active or not isinstance(module, torch.nn.Module):
            return compiled
        if self._pick(module) is None:
            return compiled
        self._patches.undo()
        if isinstance(compiled, torch.nn.Module):
            self._count(compiled)
        elif getattr(given, "__name__", "") == "_call_impl":  # `module.compile()`, which is about to set the attribute.
            self.found = True
            counted = self._counting(compiled)
            self._patches.add(
                lambda: (
                    vars(module).get("_compiled_call_impl") is counted
                    and vars(module).update(_compiled_call_impl=compiled)
                )
            )
            return counted
        else:
            self._count(module)
        return compiled
