"""Follows tensors and the storages under them, without keeping any alive."""

from __future__ import annotations

import dataclasses
import itertools
import sys
import weakref
from typing import Any

import torch

from .._nvtx import Client
from ._compile import CompileWatch
from ._models import dtype_name, instances
from ._spans import Spans

_CATEGORIES = {"backward": "gradient", "optimizer": "temporary", "data_loader": "input"}


def is_plain(value: object) -> bool:
    """Subclasses, sparse and nested tensors have no one storage to follow."""
    if type(value) not in (torch.Tensor, torch.nn.Parameter):
        return False
    tensor: Any = value
    return bool(
        tensor.layout == torch.strided and not tensor.is_meta and not tensor.is_nested and torch._C._has_storage(tensor)
    )


def is_compiled_node(node: Any) -> bool:
    return str(node.name()).startswith("CompiledFunction")


@dataclasses.dataclass
class Storage:
    id: int
    category: str
    existing: bool
    in_model: bool  # A module made it.
    reference: weakref.ref[Any] | None = None
    # Autograd hands saved tensors back in new objects, so a tensor is known by the part of the storage that it covers.
    tensors: dict[tuple[object, ...], int] = dataclasses.field(default_factory=dict)
    last_written: int = 0
    was_read: bool = False  # By an operator outside the backward pass.


def _view(tensor: Any) -> tuple[object, ...]:
    return (tensor.storage_offset(), tuple(tensor.shape), tensor.stride(), tensor.dtype)


class Storages:
    def __init__(self, client: Client, spans: Spans, compile: CompileWatch) -> None:
        self._client = client
        self._spans = spans
        self._compile = compile
        self._known: dict[int, Storage] = {}
        self._ids = itertools.count(1)
        self._in_update = True

    def path(self) -> list[str]:
        return [name.decode() for name in self._spans.names]

    def storage_of(self, tensor: Any, made: bool, category: str | None = None) -> Storage:
        storage = tensor.untyped_storage()
        key = storage._cdata
        if key not in self._known:
            category = category or (_CATEGORIES.get(self._spans.phase() or "", "activation") if made else "other")
            known = self._known[key] = Storage(
                next(self._ids), category, existing=not made, in_model=made and b"forward" in self._spans.names
            )
            fields = {"address": known.id, "bytes": storage.nbytes(), "device": str(tensor.device)}

            def freed(_: object) -> None:
                if self._known.pop(key, None) is not None:
                    self._client.send("free", span=self.path() if self._in_update else None, **fields)

            known.reference = weakref.ref(storage, freed)
            self._client.send(
                "alloc", category=category, existing=not made, span=self.path() if made else None, **fields
            )
        return self._known[key]

    def describe(self, tensor: Any, storage: Storage, name: str | None, held: bool = False) -> int:
        number = storage.tensors[_view(tensor)] = next(self._ids)
        self._client.send(
            "tensor",
            id=number,
            name=name,
            shape=list(tensor.shape),
            dtype=dtype_name(tensor),
            device=str(tensor.device),
            category=storage.category,
            storage=storage.id,
            bytes=tensor.numel() * tensor.element_size(),
            storage_bytes=tensor.untyped_storage().nbytes(),
            requires_grad=tensor.requires_grad,
            held=held,
            span=None if held else self.path(),
        )
        return number

    def read(self, tensor: Any) -> list[int]:
        """Its id, and that of a later write to another part of its storage."""
        # What compiled code has made is first seen when it is read.
        storage = self.storage_of(tensor, made=self._compile.watches_regions)
        storage.was_read |= torch._C._current_graph_task_id() < 0
        number = storage.tensors.get(_view(tensor)) or self.describe(tensor, storage, None)
        return [number, storage.last_written] if storage.last_written > number else [number]

    def known(self, tensor: Any) -> Storage | None:
        return self._known.get(tensor.untyped_storage()._cdata) if is_plain(tensor) else None

    def add_saved_by_compiled(self, nodes: list[Any]) -> None:
        """Not through `saved_tensors`, which would run a checkpoint's recomputation."""
        for node in filter(is_compiled_node, nodes):
            for saved in node._raw_saved_tensors:
                if is_plain(tensor := getattr(saved, "data", None)):
                    self.storage_of(tensor, made=True, category="activation")

    def add_existing(self, tensor: Any, name: str, category: str) -> int | None:
        if not is_plain(tensor):
            return None
        storage = self.storage_of(tensor, made=False, category=category)
        return storage.tensors.get(_view(tensor)) or self.describe(tensor, storage, name)

    def note_new_state(self, tensor: Any, name: str) -> None:
        """An optimizer makes a parameter's state at its first gradient, which for an expert may come late."""
        if (storage := self.known(tensor)) is not None and not storage.existing:
            storage.category = "optimizer_state"
            self.describe(tensor, storage, name)

    def add_all_existing(self) -> None:
        for tensor in filter(is_plain, instances(torch.Tensor)):
            self.storage_of(tensor, made=False)

    def end_update(self) -> None:
        """Reports what the program still holds of the step's storages. A view's base that only the view refers to is
        not among that; a view made here shows how many references such a base has."""
        self._in_update = False
        sample = torch.empty(2)[:1]
        sample_base = id(sample._base)
        tensors = list(filter(is_plain, instances(torch.Tensor)))
        bases = {id(tensor._base) for tensor in tensors if tensor._base is not None}
        references = {id(tensor): sys.getrefcount(tensor) for tensor in tensors}
        for tensor in tensors:
            storage = self._known.get(tensor.untyped_storage()._cdata)
            only_base = id(tensor) in bases and references[id(tensor)] <= references.get(sample_base, 0)
            if storage is not None and not storage.existing and not only_base:
                self.describe(tensor, storage, None, held=True)

    def stop(self) -> None:
        self._known.clear()
