"""Tells how much a step processes, from its batches or the model's inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

_DEEPEST = 3


def _first_tensor(batch: Any, depth: int = 0) -> Any:
    if isinstance(batch, torch.Tensor):
        return batch if batch.dim() > 0 else None
    items = batch.values() if isinstance(batch, Mapping) else batch if isinstance(batch, (list, tuple)) else ()
    found = (_first_tensor(item, depth + 1) for item in items) if depth < _DEEPEST else ()
    return next((tensor for tensor in found if tensor is not None), None)


class _Size:
    def __init__(self) -> None:
        self.samples = self.tokens = 0

    def add(self, batch: Any, named: Any) -> None:
        ids = named.get("input_ids") if isinstance(named, Mapping) else None
        if isinstance(ids, torch.Tensor):
            self.tokens += ids.numel()
        if (tensor := ids if isinstance(ids, torch.Tensor) and ids.dim() > 1 else _first_tensor(batch)) is not None:
            self.samples += tensor.size(0)


class Batches:
    """The loader's batches count if the step has any, and else the inputs of the first model that it calls."""

    def __init__(self) -> None:
        self._loaded, self._given, self._model = _Size(), _Size(), 0

    def note_loaded(self, batch: Any) -> None:
        self._loaded.add(batch, batch)

    def note_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._model = self._model or id(args[0])
        if id(args[0]) == self._model:
            self._given.add((args[1:], kwargs), kwargs)

    def take(self, trains: bool) -> str:
        """The words of a `batch` request."""
        size = self._loaded if self._loaded.samples else self._given
        self._loaded, self._given, self._model = _Size(), _Size(), 0
        counts = {"samples": size.samples, "tokens": size.tokens if trains else 0}
        return " ".join(f"{name}={count}" for name, count in counts.items() if count)


class Generation:
    """Tells prefill from decode among the calls that `generate()` makes of a language model."""

    def __init__(self) -> None:
        self._shape = (0, 0)

    def describe(self, kwargs: dict[str, Any]) -> str | None:
        ids = kwargs.get("input_ids")
        if ("use_cache" not in kwargs and "past_key_values" not in kwargs) or not isinstance(ids, torch.Tensor):
            return None
        if ids.dim() != 2:
            return None
        (requests, length), before = ids.shape, self._shape
        self._shape = (requests, length)
        # Without a cache, each call has the whole sequence, one token longer.
        if length == 1 or before == (requests, length - 1):
            return f"kind=decode requests={requests} tokens={requests}"
        return f"kind=prefill requests={requests} tokens={requests * length}"
