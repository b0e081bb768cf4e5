"""Tells the library which modules are running while a CUDA graph is captured, so that its kernels keep them."""

from __future__ import annotations

from typing import Any

import torch

from .._nvtx import Client
from ._guard import guarded
from ._models import Models
from ._patches import Function, Patches

_MOST_SCANS = 4  # A capture is not timed, so a module that is not known may start a search for its model.


class GraphModules:
    def __init__(self) -> None:
        self._models = Models(rescans=_MOST_SCANS)
        self._patches = Patches()
        self._names: list[str] = []

    def start(self, client: Client) -> None:
        self.stop()

        def wrap(original: Function) -> Function:
            def call(*args: Any, **kwargs: Any) -> Any:
                depth = len(self._names)
                with guarded():
                    if (name := self._models.span_of(args[0])) is not None:
                        self._names.append(name.decode(errors="replace"))
                        client.ask("within " + "\n".join(self._names))
                try:
                    return original(*args, **kwargs)
                finally:
                    del self._names[depth:]
                    client.ask("within " + "\n".join(self._names))

            return call

        self._patches.wrap(torch.nn.Module, "_call_impl", wrap)

    def stop(self) -> None:
        self._patches.undo()
