"""Tells when activation checkpointing runs a piece of the forward pass again, in either of its two ways."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from torch.utils import checkpoint

from ._patches import Function, Patches


def _after(action: Callable[[], None], original: Function) -> Function:
    def call(*args: Any) -> Any:
        action()
        return original(*args)

    return call


def watch_recomputation(patches: Patches, begin: Callable[[], None], end: Callable[[], None]) -> None:
    def wrap_reentrant(original: Function) -> Function:
        def backward(context: Any, *gradients: Any) -> Any:
            function = context.run_function

            def recompute(*args: Any) -> Any:
                begin()
                try:
                    return function(*args)
                finally:
                    end()

            context.run_function = recompute
            try:
                return original(context, *gradients)
            finally:
                context.run_function = function

        return backward

    patches.wrap(checkpoint.CheckpointFunction, "backward", wrap_reentrant)
    patches.wrap(checkpoint._recomputation_hook, "__exit__", functools.partial(_after, end))
    patches.wrap(checkpoint._recomputation_hook, "__enter__", functools.partial(_after, begin))
