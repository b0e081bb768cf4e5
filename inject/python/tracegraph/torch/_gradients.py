"""Each parameter's gradient as the backward pass leaves it. By the optimizer's step, clipping has changed the norms,
and has spread one NaN to them all."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

import torch

from .._nvtx import Client, real
from ._graphs import capturing
from ._guard import guarded
from ._models import dtype_name
from ._patches import Patches
from ._values import norm

Unwatched = Callable[[], contextlib.AbstractContextManager[object]]


@dataclasses.dataclass
class _Watched:
    root: str | None
    key: str
    parameter: Any
    norm: float | None = None
    scale: float | None = None
    stepped: bool = False  # A later backward pass, such as a generator's, is not what its optimizer used.
    reached: bool = False
    before: tuple[int, int] | None = None

    def version(self) -> tuple[int, int] | None:
        gradient = self.parameter.grad
        return None if gradient is None else (id(gradient), gradient._version)


class Gradients:
    def __init__(self, client: Client, trained: list[tuple[str | None, str, Any]], unwatched: Unwatched) -> None:
        self._client = client
        self._unwatched = unwatched
        self._watched = {id(parameter): _Watched(root, key, parameter) for root, key, parameter in trained}
        self._inputs: dict[str, float] = {}
        self._leaves: list[Any] = []
        self._saw_backward = False
        self._hooks = Patches()
        for watched in self._watched.values():
            self._hooks.add(
                watched.parameter.register_hook(
                    lambda gradient, watched=watched: self._arrives(watched, gradient)
                ).remove
            )

    def _arrives(self, watched: _Watched, gradient: Any) -> None:
        """An optimizer that runs in the backward pass leaves no gradient to read afterwards."""
        if gradient is not None and not watched.stepped:
            watched.reached = True
            with guarded(), self._unwatched():
                if not capturing():
                    watched.norm = norm(gradient)

    def before_backward(self, nodes: list[Any]) -> None:
        self._saw_backward = True
        leaves = (node.variable for node in nodes if node.name() == "torch::autograd::AccumulateGrad")
        self._leaves = [
            leaf for leaf in leaves if id(leaf) not in self._watched and not isinstance(leaf, torch.nn.Parameter)
        ]
        for watched in self._watched.values():
            watched.reached, watched.before = False, watched.version()

    def after_backward(self) -> None:
        with self._unwatched():
            for watched in self._watched.values():
                # FSDP sets gradients without autograd's reaching the parameter.
                if (
                    not watched.stepped
                    and watched.version() is not None
                    and (watched.reached or watched.version() != watched.before)
                ):
                    watched.norm = norm(watched.parameter.grad)
            for leaf in self._leaves:
                if leaf.grad is not None:
                    self._inputs[f"{dtype_name(leaf)}{list(leaf.shape)}"] = norm(leaf.grad)
        self._leaves = []

    def before_step(self, optimizer: Any, scaler: Any, has_closure: bool) -> None:
        with self._unwatched():
            scale = scaler.get_scale() if scaler is not None and scaler.is_enabled() else None
        for group in getattr(optimizer, "param_groups", ()):
            for parameter in group["params"]:
                if (watched := self._watched.get(id(parameter))) is not None:
                    watched.stepped, watched.scale = not has_closure, scale

    def stop(self) -> None:
        self._hooks.undo()

    def report(self) -> None:
        if not self._saw_backward:
            return
        any_stepped = any(watched.stepped for watched in self._watched.values())
        for watched in self._watched.values():
            if watched.norm is None and any_stepped and not watched.stepped:
                continue  # Its optimizer has no turn in this update.
            if watched.norm is None and watched.reached:
                continue  # It has a gradient, which could not be read.
            unscaled = None if watched.norm is None else watched.norm / (watched.scale or 1)
            self._client.send(
                "gradient", root=watched.root, key=watched.key, norm=real(unscaled), loss_scale=real(watched.scale)
            )
        for key, value in self._inputs.items():
            self._client.send("gradient", key=key, norm=real(value), input=True)
