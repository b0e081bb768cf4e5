"""The step after the captured ones, in which everything is recorded that would have disturbed their times."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .._nvtx import Client
from ._callers import Callers
from ._compile import CompileWatch
from ._gradients import Gradients
from ._graphs import capturing
from ._guard import guarded
from ._models import Models
from ._operators import Operators
from ._parameters import Parameters
from ._spans import Spans
from ._storages import Storages, is_plain
from ._training import Training
from ._values import local_part, report_statistics


class Probing:
    def __init__(self, client: Client, models: Models, spans: Spans, training: Training, compile: CompileWatch) -> None:
        self._client = client
        self._training = training
        self._callers = Callers(client, spans)
        self._storages = Storages(client, spans, compile)
        self._operators = Operators(client, spans, self._storages, self._callers, compile)
        with self._operators.unwatched():
            self._parameters = Parameters(client, models, training)
        self._gradients = Gradients(self._parameters.watched, self._operators.unwatched, self._storages)

        client.send("begin_probing")
        self._report_allocators()
        self._add_existing()
        self._callers.start()
        self._operators.start()

    def opened(self, name: bytes) -> None:
        with guarded():
            self._callers.note_range(name)

    def _report_allocators(self) -> None:
        for device in range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0):
            if reserved := torch.cuda.memory_reserved(device):
                self._client.send(
                    "allocator",
                    device=f"cuda:{device}",
                    reserved_bytes=reserved,
                    peak_bytes=torch.cuda.max_memory_allocated(device),
                )

    def _optimizer_state(self) -> Iterator[tuple[str, Any]]:
        states = {id(p): state for optimizer in self._training.optimizers for p, state in optimizer.state.items()}
        for identity, named in self._parameters.named.items():
            state = states.get(identity)
            for name, value in state.items() if isinstance(state, dict) else ():
                yield from ((f"{named.key}.{name}", local_part(each)) for each in tree_leaves(value))

    def _add_existing(self) -> None:
        for _, key, tensor, is_buffer in self._parameters.named.values():
            number = self._storages.add_existing(local_part(tensor), key, "buffer" if is_buffer else "parameter")
            if number is not None and not is_buffer:
                report_statistics(self._client, number, local_part(tensor))
            if tensor.is_leaf and is_plain(gradient := local_part(tensor.grad)):
                self._storages.add_existing(gradient, f"{key}.grad", "gradient")
        for name, value in self._optimizer_state():
            self._storages.add_existing(value, name, "optimizer_state")
        self._storages.add_all_existing()

    def before_backward(self, nodes: list[Any], inputs: Any) -> None:
        with guarded():
            if not capturing():
                self._storages.add_saved_by_compiled(nodes)
                self._gradients.before_backward(nodes, inputs)

    def after_backward(self) -> None:
        with guarded():
            if not capturing():
                self._gradients.after_backward()

    def before_step(self, optimizer: Any, scaler: Any) -> None:
        with guarded():
            if not capturing():
                # With a closure, the step comes first and runs the backward pass itself.
                self._gradients.before_step(optimizer, scaler, has_closure=not self._gradients.saw_backward)

    def stop(self) -> None:
        self._operators.stop()
        self._callers.stop()
        self._gradients.stop()

    def end_update(self) -> None:
        """Storages are watched for one more step, to tell what is retained from what is merely replaced."""
        self.stop()
        with self._operators.unwatched():
            self._parameters.report(self._gradients)
        for name, value in self._optimizer_state():
            self._storages.note_new_state(value, name)
        self._storages.end_update()
        self._client.send("end_probing")

    def stop_watching(self) -> None:
        self._storages.stop()

    def end_watch(self) -> None:
        self.stop_watching()
        self._client.send("end_watch")
