"""Marks the collectives of torch.distributed. DDP issues its own from C++, so they are caught in the dispatcher."""

from __future__ import annotations

from typing import Any

import torch

from .._nvtx import Client
from ._patches import Function
from ._spans import Spans

# The operator, what users call it, and the argument that holds the whole buffer.
_OPERATORS = (
    ("allreduce_", "all_reduce", 0),
    ("allreduce_coalesced_", "all_reduce", 0),
    ("broadcast_", "broadcast", 0),
    ("reduce_", "reduce", 0),
    ("allgather_", "all_gather", 0),
    ("_allgather_base_", "all_gather", 0),
    ("allgather_into_tensor_coalesced_", "all_gather", 0),
    ("reduce_scatter_", "reduce_scatter", 1),
    ("_reduce_scatter_base_", "reduce_scatter", 1),
    ("reduce_scatter_tensor_coalesced_", "reduce_scatter", 1),
    ("alltoall_", "all_to_all", 1),
    ("alltoall_base_", "all_to_all", 1),
    ("gather_", "gather", 1),
    ("scatter_", "scatter", 0),
    ("barrier", "barrier", None),
)


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, (list, tuple)) else int(value.numel() * value.element_size())


def _on_gpu(value: Any) -> bool:
    """There a future is done once the collective is queued, and waiting for it adds a wait to the timed step."""
    if isinstance(value, (list, tuple)):
        return any(map(_on_gpu, value))
    return isinstance(value, torch.Tensor) and not value.is_cpu


class Collectives:
    """All of this is private to PyTorch, so any of it may fail, and then there is a gap."""

    def __init__(self, client: Client, stays_on: bool) -> None:
        """With `stays_on`, they are marked between captures too, so that a stuck step can name the last one."""
        self.spans: Spans | None = None  # Set during a capture.
        self._client = client
        self._stays_on = stays_on
        self._library: Any = None
        self._unreported: dict[Any, dict[str, object]] = {}  # By future.

    def attach(self) -> None:
        if self.spans is None and not self._stays_on:
            return
        if self._library is not None or not torch.distributed.is_available() or not torch.distributed.is_initialized():
            return
        try:
            self._library = torch.library.Library("c10d", "IMPL")
            for operator, name, buffer in _OPERATORS:
                if hasattr(torch.ops.c10d, operator):
                    marked = self._marking(getattr(torch.ops.c10d, operator).default, name, buffer)
                    self._library.impl(operator, marked, "BackendSelect", with_keyset=True)
        except Exception as error:
            self._give_up(error)

    def detach(self) -> None:
        self.spans = None
        if self._library is not None and not self._stays_on:
            self._library._destroy()
            self._library = None

    def report_ended(self) -> None:
        """A future's callback waits for the interpreter's lock, which it may not get before the step is over."""
        for future in list(self._unreported):
            if future.done():
                self._report(future)

    def _report(self, future: Any) -> None:
        if (identity := self._unreported.pop(future, None)) is not None:
            self._client.send("collective_end", **identity)

    def _give_up(self, error: Exception) -> None:
        self._client.send(
            "gap", code="no_collectives", text=f"this PyTorch does not let its collectives be marked: {error!r}"
        )

    def _marking(self, operator: Any, name: str, buffer: int | None) -> Function:
        below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)

        def run(keys: Any, *args: Any, **kwargs: Any) -> Any:
            identity = self._begin(name, buffer, args)
            result = operator.redispatch(keys & below, *args, **kwargs)
            if identity is not None and self.spans is not None and not _on_gpu(args):
                self._await(identity, result[-1] if isinstance(result, tuple) else result)
            return result

        def marked(*args: Any, **kwargs: Any) -> Any:
            return (run if self.spans is None else self.spans.spanning(name.encode(), run))(*args, **kwargs)

        return marked

    def _begin(self, name: str, buffer: int | None, args: tuple[Any, ...]) -> dict[str, object] | None:
        try:
            group = torch.distributed.ProcessGroup.unbox(
                next(arg for arg in args if isinstance(arg, torch.ScriptObject))
            )
            identity = {"group": group.group_name, "sequence": group._get_sequence_number_for_group() + 1}
            self._client.send(
                "collective",
                name=name,
                bytes=0 if buffer is None else _bytes(args[buffer]),
                ranks=group.size(),
                **identity,
            )
        except Exception as error:
            self._give_up(error)
            return None
        return identity

    def _await(self, identity: dict[str, object], boxed: Any) -> None:
        try:
            future = torch.distributed.Work.unbox(boxed).get_future()
            self._unreported[future] = identity
            future.add_done_callback(lambda _: self._report(future))
        except Exception:  # Some work has no future, and then its end stays unknown.
            return
