"""Changes to PyTorch that can be taken back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def wrap(self, owner: object, name: str, make: Callable[[Function], Function]) -> None:
        """Replaces `owner.name` by `make(original)`. If the program wraps that in turn, it has to stay."""
        original = getattr(owner, name)
        own = vars(owner).get(name)
        wrapper = functools.wraps(original)(make(original))
        setattr(owner, name, wrapper)

        def undo() -> None:
            if vars(owner).get(name) is wrapper:
                delattr(owner, name) if own is None else setattr(owner, name, own)

        self._undo.append(undo)

    def add(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()
