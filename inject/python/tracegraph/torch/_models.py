"""Finds the program's models, and gives their modules and parameters the names that a checkpoint has."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterator
from typing import Any

import torch

from .._nvtx import Client

# What DDP, torch.compile, FSDP and activation checkpointing call the module that they wrap.
_WRAPPED = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_DDP = torch.nn.parallel.DistributedDataParallel
_PARALLEL = (_DDP, torch.nn.DataParallel)


def instances(kind: type) -> list[Any]:
    """Not `isinstance`, which would run the `__class__` of every proxy in the process."""
    return [item for item in gc.get_objects() if issubclass(type(item), kind)]


def children(module: Any) -> dict[str, Any]:
    return {name: child for name, child in vars(module).get("_modules", {}).items() if child is not None}


def is_wrapper(module: Any) -> bool:
    return isinstance(module, _PARALLEL) or not _WRAPPED.isdisjoint(children(module))


def unwrapped(module: Any) -> Any:
    while is_wrapper(module):
        module = next(child for name, child in children(module).items() if name in _WRAPPED or name == "module")
    return module


def walk(root: Any) -> Iterator[tuple[str, Any]]:
    """Each module under each of its qualified names, parents first. A wrapper has the name of what it wraps."""
    pending: list[tuple[str, Any, tuple[int, ...]]] = [("", root, ())]
    while pending:
        name, module, above = pending.pop()
        if id(module) in above:
            continue
        yield name, module
        for key, child in reversed(children(module).items()):
            same = key in _WRAPPED or (key == "module" and isinstance(module, _PARALLEL))
            pending.append((name if same else f"{name}.{key}".lstrip("."), child, (*above, id(module))))


def has_parameters(module: Any) -> bool:
    return any(vars(each).get("_parameters") for _, each in walk(module))


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


class Models:
    def __init__(self, rescans: int = 0) -> None:
        self.called: set[int] = set()  # The ids of the modules that had a span.
        self.has_ddp_on_gpu = False
        self._roots: dict[str, weakref.ref[Any]] = {}
        self._used: set[str] = set()
        self._rescans = rescans
        # By `id`: the span's name, or None for a wrapper; its root's name; and a reference that takes the entry away.
        self._spans: dict[int, tuple[bytes | None, str, weakref.ref[Any]]] = {}

    def scan(self) -> None:
        """Looks through the whole process, since a model's `forward` may be called directly, or from compiled code."""
        modules = instances(torch.nn.Module)
        self.has_ddp_on_gpu = any(
            issubclass(type(module), _DDP) and vars(module).get("device_type", "cpu") != "cpu" for module in modules
        )
        inner = {id(child) for module in modules for child in children(module).values()}
        roots = [module for module in modules if id(module) not in inner and id(module) not in self._spans]
        self._add([root for root in roots if has_parameters(root)])

    def _add(self, roots: list[Any]) -> None:
        # Graphs that torch.compile made hold the model's own modules.
        roots = [root for root in roots if not isinstance(root, torch.fx.GraphModule)] or roots
        # The collector's order differs between runs, and the names must not. Larger models name shared modules.
        roots.sort(key=lambda root: (-sum(1 for _ in walk(root)), [name for name, _ in walk(root)]))
        roots = list({id(unwrapped(root)): root for root in reversed(roots)}.values())[::-1]
        self._roots = {label: root for label, root in self._roots.items() if root() is not None}
        several = len(roots) + len(self._roots) > 1
        for root in roots:
            if id(unwrapped(root)) in self._spans or self._is_slice(root):
                continue
            kind = label = type(unwrapped(root)).__name__
            for number in range(2, len(self._roots) + 2):
                label = f"{kind}#{number}" if label in self._roots else label
            self._roots[label] = weakref.ref(unwrapped(root))
            for name, module in walk(root):
                span = f"{label}.{name}" if name and several else name or label
                self._remember(module, span, label)

    def _remember(self, module: Any, span: str, root: str) -> None:
        key, spans = id(module), self._spans
        if key not in spans:
            spans[key] = (
                None if is_wrapper(module) else span.encode(errors="replace"),
                root,
                weakref.ref(module, lambda _: spans.pop(key, None)),
            )

    def _is_slice(self, module: Any) -> bool:
        """`model[:2]` makes a new container around a model's own modules, which have their names already."""
        inner = children(module).values() if isinstance(module, torch.nn.Sequential) else ()
        return bool(inner) and all(self._spans.get(id(child), (None, ""))[1] for child in inner)

    def knows(self, module: Any) -> bool:
        return id(module) in self._spans

    def span_of(self, module: Any) -> bytes | None:
        known = self._spans.get(id(module))
        if known is None:
            if self._is_slice(module):
                return None
            if has_parameters(module) and not is_wrapper(module):
                if self._rescans > 0:
                    self._rescans -= 1
                    self.scan()
                self._add([module])
            self._remember(module, type(module).__name__, "")
            known = self._spans[id(module)]
        self._used.add(known[1])
        self.called.add(id(module))
        return known[0]

    def mostly_uncalled(self, trained: set[int]) -> bool:
        """Whether most of the modules with parameters had no span."""
        modules = [each for _, root in self.in_use(trained) for _, each in walk(root) if vars(each).get("_parameters")]
        return 2 * sum(id(each) in self.called for each in modules) < len(modules)

    def in_use(self, trained: set[int]) -> list[tuple[str, Any]]:
        """The roots that were called, or that an optimizer has parameters of; all, if that is not known of any."""
        roots = [(label, root) for label, reference in self._roots.items() if (root := reference()) is not None]
        used = [
            (label, root)
            for label, root in roots
            if label in self._used or any(id(p) in trained for p in root.parameters())
        ]
        return used or roots

    def tensors(self, root: Any) -> Iterator[tuple[str, Any, bool]]:
        """Name, tensor, and whether it is a buffer, of all that a checkpoint holds, under each of its names."""
        for prefix, module in walk(root):
            for is_buffer, table in ((False, module._parameters), (True, module._buffers)):
                for key, tensor in table.items():
                    if (
                        tensor is not None
                        and key not in module._non_persistent_buffers_set
                        and not torch.nn.parameter.is_lazy(tensor)
                    ):
                        yield f"{prefix}.{key}".lstrip("."), tensor, is_buffer

    def describe(self, client: Client, trained: set[int]) -> None:
        for label, root in self.in_use(trained):
            for name, module in walk(root):
                if not is_wrapper(module):
                    span = self._spans.get(id(module), (None,))[0]
                    client.send(
                        "module", root=label, name=name, type=type(module).__name__, span_name=span and span.decode()
                    )
            first: dict[int, str] = {}
            for name, tensor, is_buffer in self.tensors(root):
                tied = first.setdefault(id(tensor), name)
                client.send(
                    "parameter",
                    root=label,
                    name=name,
                    shape=list(tensor.shape),
                    dtype=dtype_name(tensor),
                    bytes=tensor.numel() * tensor.element_size(),
                    requires_grad=tensor.requires_grad,
                    buffer=is_buffer,
                    tied_to=tied if tied != name else None,
                )
