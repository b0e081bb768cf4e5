"""Reads tensors' values back, in little memory. Each of these waits for the GPU, so none may run in a graph capture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch

from .._nvtx import Client, real

# Bounds a copy in double precision, and the 8-byte index for each element that a boolean mask needs.
_PIECE = 1 << 22


def local_part(value: Any) -> Any:
    """This rank's shard of a DTensor. The whole would take a collective, which other ranks may not join."""
    return getattr(value, "_local_tensor", value) if isinstance(value, torch.Tensor) else value


def _pieces(values: Any) -> Iterator[Any]:
    """Flat ones. Flattening the whole would copy a tensor that is transposed or expanded."""
    if values.numel() <= _PIECE:
        yield values.reshape(-1)
    elif len(values) == 1:
        yield from _pieces(values[0])
    else:
        for part in values.split(max(1, _PIECE * len(values) // values.numel())):
            yield from _pieces(part)


def norm(gradient: Any) -> float:
    gradient = local_part(gradient).detach()
    if gradient.is_sparse:
        gradient = gradient.coalesce().values()
    if gradient.is_complex():
        gradient = gradient.abs()
    return math.hypot(*(float(torch.linalg.vector_norm(piece.double())) for piece in _pieces(gradient)))


def report_statistics(client: Client, number: int, tensor: Any) -> None:
    if not tensor.is_floating_point() or tensor.numel() == 0 or tensor.element_size() < 2:
        return
    values = tensor.detach()
    low, high = map(float, torch.aminmax(values))
    if math.isfinite(low) and math.isfinite(high):
        client.send("statistics", id=number, min=low, max=high, mean=real(float(values.mean())), nans=0, infinities=0)
        return
    low, high, total, count, nans = math.inf, -math.inf, 0.0, 0, 0
    for piece in _pieces(values):
        nans += int(piece.isnan().sum())
        finite = piece[piece.isfinite()]
        if finite.numel() > 0:
            least, most = map(float, torch.aminmax(finite))
            low, high = min(low, least), max(high, most)
            total, count = total + float(finite.double().sum()), count + finite.numel()
    of_finite = {"min": low, "max": high, "mean": real(total / count)} if count else {}
    client.send("statistics", id=number, **of_finite, nans=nans, infinities=values.numel() - count - nans)
