"""Every operator of one step, with its inputs and outputs. It makes that step several times slower."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, _get_current_dispatch_mode
from torch.utils._pytree import tree_leaves

from .._nvtx import Client
from ._callers import Callers
from ._compile import CompileWatch
from ._graphs import capturing
from ._guard import guarded, report
from ._spans import Spans
from ._stacks import stack_here
from ._storages import Storages, is_compiled_node, is_plain
from ._values import report_statistics

_ALIASES = {"aten::detach", "aten::alias"}
_synchronize = torch.cuda.Stream.synchronize  # Not the wrapper that notes the program's own calls.


def _wait_for(values: Any) -> None:
    """For the current stream of each GPU that the tensors are on. Another GPU would get a context, and another stream
    may hold a collective that some rank has not reached."""
    for device in {each.device for each in tree_leaves(values) if isinstance(each, torch.Tensor) and each.is_cuda}:
        _synchronize(torch.cuda.current_stream(device))


def _arguments(schema: Any, given: dict[str, Any]) -> dict[str, str]:
    """One slot for each of the operator's arguments, as PyTorch's profiler writes them."""
    values = [given.get(each.name, each.default_value) for each in schema.arguments]
    plain = [value if is_plain(value) else None for value in values]
    texts = [str(value) if _is_scalar(value) else "" for value in values]
    return {
        "sizes": json.dumps([[] if tensor is None else list(tensor.shape) for tensor in plain]),
        "dtypes": json.dumps(["" if tensor is None else str(tensor.dtype) for tensor in plain]),
        "scalars": json.dumps(texts) if any(texts) else "",
    }


def _is_scalar(value: Any) -> bool:
    return all(isinstance(each, int) for each in (value if isinstance(value, list) else [value]))


def _in_compiled_backward() -> bool:
    node = torch._C._current_autograd_node()
    return node is not None and is_compiled_node(node)


def _under_autocast() -> bool:
    """Inside a dispatch mode autocast reads as off, but its nesting is still counted."""
    torch.autocast_increment_nesting()
    return bool(torch.autocast_decrement_nesting() > 0)


class Operators(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(
        self, client: Client, spans: Spans, storages: Storages, callers: Callers, compile: CompileWatch
    ) -> None:
        super().__init__()
        self._client = client
        self._spans = spans
        self._storages = storages
        self._process: int | None = None  # A data loader's workers inherit the mode.
        self._callers = callers
        self._compile = compile
        self._sequence = 0
        self._stacks: dict[int, int | None] = {}  # Of the forward operators, by their sequence numbers.

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Without this, a model that is compiled while the mode is on stays eager for good."""
        return True

    def start(self) -> None:
        """Inside a compiled function, PyTorch would undo half of this as the function returns."""
        lets_compile = self._compile.watches_regions and hasattr(TorchDispatchMode, "ignore_compile_internals")
        if self._compile.regions or (self._compile.used() and not lets_compile):
            return
        self._process = os.getpid()
        self._sequence = torch._C._autograd._get_sequence_nr()
        self.__enter__()

    def stop(self) -> None:
        """Under a mode of the program's, or on another thread, it cannot be taken off. It then only passes calls on."""
        self._process = None
        if _get_current_dispatch_mode() is self:
            self.__exit__(None, None, None)

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        with _disable_current_modes(), torch.no_grad():
            yield

    def __torch_dispatch__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(getattr(function, "_schema", None), "name", "")
        if self._process != os.getpid() or not name or name.startswith("profiler::") or name in _ALIASES or capturing():
            return function(*args, **kwargs)
        if self._compile.regions or _in_compiled_backward():
            return function(*args, **kwargs)
        on_gpu = torch.cuda.is_initialized()
        if on_gpu:
            with guarded():
                _wait_for((args, kwargs))
        began = time.perf_counter_ns()
        result = function(*args, **kwargs)
        if on_gpu:
            with guarded():
                _wait_for((args, kwargs, result))
        duration = time.perf_counter_ns() - began
        try:
            self._record(function, name, (args, kwargs), result, duration)
        except Exception as error:
            self._process = None
            report(error)
        return result

    def _record(
        self, function: Any, name: str, arguments: tuple[tuple[Any, ...], dict[str, Any]], result: Any, duration: int
    ) -> None:
        storages, schema = self._storages, function._schema
        if name == "aten::lift_fresh":  # `torch.tensor` made its argument outside the dispatcher.
            arguments = ((), {})
        inputs = [number for tensor in filter(is_plain, tree_leaves(arguments)) for number in storages.read(tensor)]
        given = dict(zip((argument.name for argument in schema.arguments), arguments[0])) | arguments[1]  # noqa: B905
        written = tree_leaves(
            [
                given.get(each.name)
                for each in schema.arguments
                if each.alias_info is not None and each.alias_info.is_write
            ]
        )
        outputs = []
        for tensor in {id(tensor): tensor for tensor in tree_leaves(result) + written if is_plain(tensor)}.values():
            storage = storages.storage_of(tensor, made=True)
            outputs.append(storages.describe(tensor, storage, name))
            if any(tensor is each for each in written):
                storage.last_written = outputs[-1]
            # Fresh memory holds anything, and so may what only a collective's end fills in.
            if (
                not function.is_view
                and "empty" not in name
                and "resize" not in name
                and not name.startswith(("c10d", "_c10d"))
            ):
                with torch.no_grad():
                    report_statistics(self._client, outputs[-1], tensor)

        # Autograd has just made this operator's node, if it has one. A backward operator runs inside such a node.
        node, sequence = torch._C._current_autograd_node(), torch._C._autograd._get_sequence_nr()
        link = {"seq": sequence - 1} if sequence != self._sequence and node is None else {}
        if node is None:
            self._sequence = sequence
        elif node._sequence_nr() < 1 << 62:
            link = {"forward_seq": node._sequence_nr()}
        stack = stack_here(self._client) if node is None else self._stacks.get(link.get("forward_seq", -1))
        if "seq" in link:
            self._stacks[link["seq"]] = stack
        if torch.cuda.is_initialized():
            self._callers.note_operator(function, given, result, stack)
        self._client.send(
            "operation",
            name=name,
            inputs=inputs,
            outputs=outputs,
            duration_ns=duration,
            span=storages.path(),
            phase=self._spans.phase() or "forward",
            stack=stack,
            autocast=name == "aten::_to_copy" and _under_autocast(),
            **link,
            **(_arguments(schema, given) if inputs and not function.is_view else {}),
        )
