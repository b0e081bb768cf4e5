"""Reads traces with `open`, captures a block with `profile`, and has the probes.

Probes tell tracegraph what CUPTI cannot see: tensors, operations, gradients and logical memory. With no tool attached,
or outside the captured step, a probe does nothing. A probe belongs to the span that is open on its thread. For PyTorch,
`tracegraph run --torch` or `tracegraph.torch.attach()` makes all of these calls for you.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence

from . import _nvtx
from ._analyzer import Error
from ._profile import Profile, load_ipython_extension, profile
from ._results import Result, Table, Viewer
from ._trace import Trace
from ._trace import open as open  # Not in __all__, where `import *` would make it hide the built-in.

__all__ = [
    "Error", "Profile", "Result", "Table", "Trace", "Viewer", "capturing", "link", "load_ipython_extension", "profile",
    "record_alloc", "record_allocator", "record_batch", "record_free", "record_gradient", "record_operation",
    "record_parameter", "record_statistics", "record_tensor", "span", "tag", "update",
]  # fmt: skip

if (_shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()) is not None:
    load_ipython_extension(_shell)


def capturing() -> bool:
    """Whether tracegraph is recording this step. Ask before computing anything costly for a probe."""
    client = _nvtx.client()
    return client is not None and client.ours and bool(client.state() & _nvtx.CAPTURED)


def _send(kind: str, /, *, lasting: bool = False, **fields: object) -> None:
    client = _nvtx.client()
    if client is not None and (lasting or not client.ours or capturing()):
        client.send(kind, **fields)


def _id(number: int | None) -> str | None:
    return None if number is None else hex(number)


def _count(number: int | None) -> int | None:
    return None if number is None else int(number)


def update() -> None:
    """Ends one step and begins the next, for a program that has no span around each."""
    client = _nvtx.client()
    if client is not None and client.ours:
        client.update()


@contextlib.contextmanager
def span(name: str, phase: str | None = None) -> Iterator[None]:
    """An NVTX range, as a `with` block or a decorator. `phase` is "forward", "backward" or "optimizer"."""
    client = _nvtx.client()
    if client is None:
        yield
        return
    started = client.start(name.encode(errors="replace"))
    try:
        if phase is not None:
            _send("phase", phase=phase)
        yield
    finally:
        client.end(started)


def tag(key: str, value: object) -> None:
    """Goes into the dump's provenance, whenever it is called."""
    _send("tag", lasting=True, key=key, value=str(value))


def record_batch(samples: int | None = None, tokens: int | None = None) -> None:
    """How much the current step processes, for its throughput. Call it in every step; several calls add up."""
    client = _nvtx.client()
    if client is not None and client.ours:
        client.states_batches = True
        client.ask(f"batch samples={_count(samples)} tokens={_count(tokens)}")


def link(key: str, *, caller: bool) -> None:
    """Ties two ranks' clocks together. The `caller` is in a span around a request and its answer, and the other rank in
    one around its work on it. A key names one request."""
    _send("link", key=key, caller=bool(caller))


def record_tensor(
    name: str,
    shape: Sequence[int],
    dtype: str,
    *,
    device: str = "cpu",
    category: str | None = None,
    id: int | None = None,
    storage: int | None = None,
    bytes: int | None = None,
    storage_bytes: int | None = None,
    requires_grad: bool = False,
    held: bool = False,
) -> None:
    """Operations and statistics name it by `id`. Views share a `storage`. A `held` one is kept past the step."""
    _send(
        "tensor",
        name=name,
        shape=[int(size) for size in shape],
        dtype=str(dtype),
        device=str(device),
        category=category,
        id=_id(id),
        storage=_id(storage),
        bytes=_count(bytes),
        storage_bytes=_count(storage_bytes),
        requires_grad=bool(requires_grad),
        held=bool(held),
    )


def record_parameter(
    name: str, shape: Sequence[int], dtype: str, *, bytes: int | None = None, requires_grad: bool = True
) -> None:
    """A parameter of the model, under its name in a checkpoint. It is kept whenever it is called."""
    _send(
        "parameter",
        lasting=True,
        name=name,
        shape=[int(size) for size in shape],
        dtype=str(dtype),
        bytes=_count(bytes),
        requires_grad=bool(requires_grad),
    )


def record_operation(name: str, inputs: Sequence[int], outputs: Sequence[int], duration_ns: int | None = None) -> None:
    """Inputs and outputs are tensors' ids."""
    _send(
        "operation",
        name=name,
        inputs=list(map(_id, inputs)),
        outputs=list(map(_id, outputs)),
        duration_ns=_count(duration_ns),
    )


def record_gradient(key: str, norm: float | None) -> None:
    """The L2 norm of a parameter's gradient, or None if it should have one and has none."""
    _send("gradient", key=key, norm=_nvtx.real(norm))


def record_statistics(
    id: int,
    *,
    min: float | None = None,
    max: float | None = None,
    mean: float | None = None,
    nans: int = 0,
    infinities: int = 0,
) -> None:
    """Of the tensor last recorded with this id. `min`, `max` and `mean` are over its finite elements."""
    _send(
        "statistics",
        id=_id(id),
        min=_nvtx.real(min),
        max=_nvtx.real(max),
        mean=_nvtx.real(mean),
        nans=int(nans),
        infinities=int(infinities),
    )


def record_alloc(
    address: int, bytes: int, *, device: str = "cpu", category: str | None = None, existing: bool = False
) -> None:
    """Logical memory: what your allocator hands out. It is `existing` if it was allocated before the step."""
    _send(
        "alloc", address=_id(address), bytes=int(bytes), device=str(device), category=category, existing=bool(existing)
    )


def record_free(address: int, bytes: int, *, device: str = "cpu") -> None:
    _send("free", address=_id(address), bytes=int(bytes), device=str(device))


def record_allocator(device: str, reserved_bytes: int, peak_bytes: int) -> None:
    """What a caching allocator holds from the driver, and the most of it that has been in use."""
    _send("allocator", device=str(device), reserved_bytes=int(reserved_bytes), peak_bytes=int(peak_bytes))
