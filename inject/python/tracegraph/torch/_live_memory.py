"""Takes stock of the tensors that are alive on one device, with no hook having been on."""

from __future__ import annotations

import collections
import dataclasses
import os
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ._models import Models, instances
from ._stacks import PACKAGE, text
from ._storages import is_plain
from ._values import local_part

_MOST_ROWS = 12
_MOST_NODES = 2_000_000
_DEEPEST_CONTAINER = 3
_CONTAINERS = (list, tuple, dict, set, collections.deque)
_LIBRARIES = (PACKAGE, os.path.dirname(os.__file__) + os.sep + "runpy.py", torch.__path__[0] + os.sep)


@dataclasses.dataclass
class _Live:
    bytes: int
    category: str
    module: str | None = None
    holder: str | None = None


def _tensors_in(value: Any, depth: int = 0) -> Iterator[Any]:
    if issubclass(type(value), torch.Tensor):
        yield value
    elif issubclass(type(value), _CONTAINERS) and depth < _DEEPEST_CONTAINER:
        for item in list(dict.values(value) if issubclass(type(value), dict) else value):
            yield from _tensors_in(item, depth + 1)


def _variables(frames: Iterable[FrameType]) -> Iterator[tuple[str, Any]]:
    """Of the program's own frames, the outermost first."""
    for frame in frames:
        if frame.f_code.co_filename.startswith(_LIBRARIES):
            continue
        variables = dict(frame.f_globals) | dict(frame.f_locals)
        yield from variables.items()
        owner = variables.get("self")
        if type(owner).__dictoffset__:
            attributes = object.__getattribute__(owner, "__dict__")
            yield from ((f"{type(owner).__name__}.{name}", value) for name, value in list(attributes.items()))


class LiveMemory:
    def __init__(self, device: Any, optimizers: Iterable[Any], frames: list[FrameType], steps: int) -> None:
        self.grown_in: str | None = None  # A container that has about one entry for each step so far.
        self.grown_bytes = 0
        self._device = device
        self._live: dict[int, _Live] = {}
        self._module_of: dict[int, str] = {}  # By the id of a parameter.
        self._nodes: dict[Any, str | None] = {}  # The autograd nodes seen, with their modules.
        self._add_models()
        for optimizer in optimizers:
            for parameter, state in list(optimizer.state.items()):
                for value in tree_leaves(state):
                    self._add(value, "optimizer_state", self._module_of.get(id(parameter)), type(optimizer).__name__)
        # Containers come first: one that holds a tensor of every step also holds the latest, as a variable does.
        for name, value in sorted(_variables(frames), key=lambda each: not issubclass(type(each[1]), _CONTAINERS)):
            held = sum(self._add_with_graph(tensor, name) for tensor in _tensors_in(value))
            grows = issubclass(type(value), _CONTAINERS) and max(steps // 2, 3) <= len(value) <= steps
            if grows and held > self.grown_bytes:
                self.grown_in, self.grown_bytes = name, held
        for tensor in instances(torch.Tensor):
            self._add_with_graph(tensor, None)

    @property
    def bytes(self) -> int:
        return sum(live.bytes for live in self._live.values())

    def rows(self) -> Iterator[dict[str, object]]:
        for by in ("category", "module", "holder"):
            sizes: collections.Counter[str] = collections.Counter()
            counts: collections.Counter[str] = collections.Counter()
            for live in self._live.values():
                if (name := getattr(live, by)) is not None:
                    sizes[name] += live.bytes
                    counts[name] += 1
            for name, size in sizes.most_common(_MOST_ROWS):
                yield {"by": by, "name": text(str(name)), "bytes": size, "storages": counts[name]}

    def _add(self, value: Any, category: str, module: str | None, holder: str | None) -> int:
        """Returns the bytes that are new."""
        tensor = local_part(value)
        if not is_plain(tensor) or tensor.device != self._device:
            return 0
        storage = tensor.untyped_storage()
        if storage._cdata in self._live or not storage.nbytes():
            return 0
        self._live[storage._cdata] = _Live(storage.nbytes(), category, module, holder)
        return int(storage.nbytes())

    def _add_models(self) -> None:
        models = Models()
        models.scan()
        for label, root in models.in_use(set()):
            for key, tensor, is_buffer in models.tensors(root):
                module = self._module_of.setdefault(id(tensor), f"{label}.{key}".rpartition(".")[0])
                self._add(tensor, "buffer" if is_buffer else "parameter", module, label)
                if tensor.is_leaf:
                    self._add(tensor.grad, "gradient", module, label)

    def _add_with_graph(self, tensor: Any, holder: str | None) -> int:
        if not is_plain(tensor):
            return 0
        if (node := tensor.grad_fn) is not None:
            return self._add_graph(node, holder) + self._add(tensor, "activation", self._nodes.get(node), holder)
        category = "parameter" if type(tensor) is torch.nn.Parameter else "other"
        return self._add(tensor, category, None, holder) + self._add(tensor.grad, "gradient", None, holder)

    def _add_graph(self, last: Any, holder: str | None) -> int:
        """A node is charged to the module of a parameter that it reads, or else to that of the node before it."""
        added, pending = 0, [(last, False)]
        while pending and len(self._nodes) < _MOST_NODES:
            node, inputs_done = pending.pop()
            inputs = [earlier for earlier, _ in node.next_functions if earlier is not None]
            if inputs_done:
                # A weight is often transposed or cast first, so the shallowest input is the likeliest parameter.
                inputs.sort(key=lambda each: self._distance_to_leaf(each))
                own = self._module_of.get(id(getattr(node, "variable", None)))
                module = self._nodes[node] = own or next(filter(None, map(self._nodes.get, inputs)), None)
                added += sum(self._add(each, "activation", module, holder) for each in self._saved_by(node))
            elif node not in self._nodes:
                self._nodes[node] = None
                pending += [(node, True), *((each, False) for each in inputs)]
        return added

    @staticmethod
    def _distance_to_leaf(node: Any) -> int:
        for distance in range(3):
            inputs = [earlier for earlier, _ in node.next_functions if earlier is not None]
            if len(inputs) != 1:
                return 3 if inputs else distance
            node = inputs[0]
        return 3

    @staticmethod
    def _saved_by(node: Any) -> Iterator[Any]:
        """The raw forms, since unpacking would run a checkpoint's recomputation."""
        for name in dir(type(node)):
            if name.startswith("_raw_saved_"):
                try:
                    saved = getattr(node, name)
                    yield from (each.data for each in (saved if isinstance(saved, (list, tuple)) else [saved]))
                except (RuntimeError, AttributeError):  # The backward pass has freed them.
                    continue
