"""One kernel written in Triton."""

from typing import Any

import triton
import triton.language as tl

BLOCK = 1024


def add_one(values: tl.tensor, size: tl.tensor, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < size
    tl.store(values + offsets, tl.load(values + offsets, mask=inside) + 1, mask=inside)


_compiled = triton.jit(add_one)


def launch(values: Any) -> None:
    _compiled[(triton.cdiv(values.numel(), BLOCK),)](values, values.numel(), BLOCK)
