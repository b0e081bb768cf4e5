"""The hooks for `tracegraph.profile()`: spans for modules and phases, all taken off again when the block ends."""

from __future__ import annotations

from typing import Any

import torch

from .._nvtx import Client
from ._collectives import Collectives
from ._compile import CompileWatch
from ._guard import guarded
from ._models import Models, instances
from ._patches import Function, Patches
from ._spans import Spans


class Block:
    """What is slow, the search for models, is done here and not when the block begins."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._patches = Patches()
        self._models = Models()
        self._optimizers: set[type] = set()
        self._spans = Spans(client, self._models, CompileWatch(self._patches, self._on_compile, lambda: 0))
        self._collectives = Collectives(client, stays_on=False)
        with guarded():
            self._models.scan()
            for optimizer in instances(torch.optim.Optimizer):
                self._span_steps(type(optimizer))
                if "step" in vars(optimizer):  # A scheduler calls the function that it found when it was made.
                    self._patches.wrap(optimizer, "step", self._wrap_step)

    def _on_compile(self, _: Any, compiled: Any) -> Any:
        self._spans.hook_modules()
        return compiled

    def _span_steps(self, kind: type) -> None:
        if kind not in self._optimizers:
            self._optimizers.add(kind)
            self._patches.wrap(kind, "step", self._wrap_step)

    def _wrap_step(self, original: Function) -> Function:
        spanned = self._spans.spanning(b"optimizer", original)

        def step(*args: Any, **kwargs: Any) -> Any:
            self._spans.next_update()
            return spanned(*args, **kwargs)

        return step

    def _wrap_init(self, original: Function) -> Function:
        def __init__(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            self._span_steps(type(optimizer))

        return __init__

    def __enter__(self) -> None:
        with guarded():
            self._patches.wrap(torch.optim.Optimizer, "__init__", self._wrap_init)
            self._spans.attach()
            self._collectives.spans = self._spans
            self._collectives.attach()

    def __exit__(self, *_: object) -> None:
        self._collectives.report_ended()
        self._collectives.detach()
        self._spans.detach()
        self._patches.undo()
        if self._models.called:
            with guarded():
                self._models.describe(self._client, set())
