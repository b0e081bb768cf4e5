"""The update after the captured ones, in which everything is recorded that would have disturbed their times."""

from __future__ import annotations

from typing import Any

import torch

from .._nvtx import Client
from ._gradients import Gradients
from ._graphs import capturing
from ._guard import guarded
from ._models import Models
from ._operators import Operators
from ._spans import Spans
from ._storages import Storages, is_plain
from ._training import Training
from ._values import local_part, report_statistics


class Probing:
    def __init__(self, client: Client, models: Models, spans: Spans, training: Training, compiled: bool) -> None:
        self._client = client
        self._compiled = compiled
        self._storages = Storages(client, spans)
        self._operators = Operators(client, spans, self._storages)
        self._saw_backward = False

        stepped = training.parameters()
        named: dict[int, tuple[str | None, str, Any, bool]] = {}
        for label, root in models.in_use(set(stepped)):
            for key, tensor, is_buffer in models.tensors(root):
                named.setdefault(id(tensor), (label, key, tensor, is_buffer))
        for number, (identity, tensor) in enumerate(stepped.items()):
            named.setdefault(identity, (None, f"optimizer.params.{number}", tensor, False))
        # What no optimizer has is as good as frozen, unless the program does its own stepping.
        trained = [
            (root, key, tensor)
            for root, key, tensor, _ in named.values()
            if tensor.requires_grad and tensor.is_leaf and (id(tensor) in stepped or not stepped)
        ]
        self._gradients = Gradients(client, trained, self._operators.unwatched)

        client.send("begin_probing")
        self._report_allocators()
        if not compiled:
            self._add_existing(named, training)
            self._operators.start()

    def _report_allocators(self) -> None:
        for device in range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0):
            if reserved := torch.cuda.memory_reserved(device):
                self._client.send(
                    "allocator",
                    device=f"cuda:{device}",
                    reserved_bytes=reserved,
                    peak_bytes=torch.cuda.max_memory_allocated(device),
                )

    def _add_existing(self, named: dict[int, tuple[str | None, str, Any, bool]], training: Training) -> None:
        states = {
            id(parameter): state for optimizer in training.optimizers for parameter, state in optimizer.state.items()
        }
        for identity, (_, key, tensor, is_buffer) in named.items():
            number = self._storages.add_existing(local_part(tensor), key, "buffer" if is_buffer else "parameter")
            if number is not None and not is_buffer:
                report_statistics(self._client, number, local_part(tensor))
            if tensor.is_leaf and is_plain(gradient := local_part(tensor.grad)):
                self._storages.add_existing(gradient, f"{key}.grad", "gradient")
            state = states.get(identity)
            for name, value in state.items() if isinstance(state, dict) else ():
                self._storages.add_existing(local_part(value), f"{key}.{name}", "optimizer_state")
        self._storages.add_all_existing()

    def before_backward(self, nodes: list[Any]) -> None:
        self._saw_backward = True
        with guarded():
            self._gradients.before_backward(nodes)

    def after_backward(self) -> None:
        with guarded():
            if not capturing():
                self._gradients.after_backward()

    def before_step(self, optimizer: Any, scaler: Any) -> None:
        with guarded():
            if not capturing():
                # With a closure, the step comes first and runs the backward pass itself.
                self._gradients.before_step(optimizer, scaler, has_closure=not self._saw_backward)

    def stop(self) -> None:
        self._operators.stop()
        self._gradients.stop()

    def end_update(self) -> None:
        """Storages are watched for one more update, to tell what is retained from what is merely replaced."""
        self.stop()
        self._gradients.report()
        if not self._compiled:
            self._storages.end_update()
        self._client.send("end_probing")

    def stop_watching(self) -> None:
        self._storages.stop()

    def end_watch(self) -> None:
        self.stop_watching()
        self._client.send("end_watch")
