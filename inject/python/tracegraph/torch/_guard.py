"""Whatever goes wrong in our code, the program goes on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch

from .. import _nvtx


def report(error: Exception) -> None:
    with contextlib.suppress(Exception):
        if (client := _nvtx.client()) is not None:
            text = f"a hook on PyTorch {torch.__version__} failed: {error!r}"
            client.send("gap", code="hook_failed", text=text[:300])


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """For our own code alone: an exception of the program's must pass."""
    try:
        yield
    except Exception as error:
        report(error)
