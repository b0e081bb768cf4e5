"""The lines that open each span, copy between host and GPU, or wait for the GPU, in the probed step."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .._nvtx import Client
from ._guard import guarded
from ._patches import Function, Patches
from ._spans import Spans
from ._stacks import stack_here


def _transfers(function: Any, given: dict[str, Any], result: Any) -> tuple[str, ...]:
    """The CUDA calls that an operator makes, other than launches."""
    name = function._schema.name
    if name in ("aten::_to_copy", "aten::copy_"):
        source = given.get("src", given["self"])
        if source.is_cuda == result.is_cuda or result.numel() == 0:
            return ()
        copy = "upload" if result.is_cuda else "download"
        return (copy,) if given.get("non_blocking") else (copy, "sync")
    tensors = [each for each in tree_leaves(given) if isinstance(each, torch.Tensor) and each.is_cuda]
    if name == "aten::lift_fresh":  # `torch.tensor` has copied its data outside the dispatcher.
        return ("upload", "sync") if result.is_cuda else ()
    if name == "aten::index":
        tensors = [each for each in tensors[1:] if each.dtype == torch.bool]
    reads_back = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}.intersection(function.tags)
    return ("download", "sync") if tensors and reads_back else ()


class Callers:
    def __init__(self, client: Client, spans: Spans) -> None:
        self._client = client
        self._spans = spans
        self._ranges: set[bytes] = set()
        self._patches = Patches()

    def start(self) -> None:
        def wrap(original: Function) -> Function:
            def synchronize(*args: Any, **kwargs: Any) -> Any:
                with guarded():
                    self._send("sync", stack_here(self._client))
                return original(*args, **kwargs)

            return synchronize

        for owner in (torch.cuda, torch.cuda.Stream, torch.cuda.Event) if torch.cuda.is_initialized() else ():
            self._patches.wrap(owner, "synchronize", wrap)

    def stop(self) -> None:
        self._patches.undo()

    def note_range(self, name: bytes) -> None:
        """In the backward pass, a module keeps the line of its forward call."""
        if name not in self._ranges and torch._C._current_graph_task_id() < 0:
            self._ranges.add(name)
            self._client.send("caller", of="range", name=name.decode(), stack=stack_here(self._client))

    def note_operator(self, function: Any, given: dict[str, Any], result: Any, stack: int | None) -> None:
        for call in _transfers(function, given, result):
            self._send(call, stack)

    def _send(self, call: str, stack: int | None) -> None:
        self._client.send("caller", of=call, name=b"".join(self._spans.names[-1:]).decode(), stack=stack)
