"""The hooks from the step before the captured ones, through the probed one, to the one after that."""

from __future__ import annotations

import torch

from .. import _nvtx
from ._collectives import Collectives
from ._compile import CompileWatch
from ._models import Models
from ._patches import Function
from ._probing import Probing
from ._spans import Spans
from ._training import Training

_COMPILED = (
    "hooks would make compiled code recompile: no module spans or operators inside it, and of its tensors only those "
    "that it returns or saves for the backward pass"
)
_GRAPHED = "the step replays a CUDA graph, which runs no Python: no modules, operations or gradients inside it"


class Capture:
    def __init__(
        self, client: _nvtx.Client, training: Training, compile: CompileWatch, collectives: Collectives
    ) -> None:
        self.finished = False
        self.graphed = False  # The latest step has replayed a CUDA graph.
        self._client = client
        self._training = training
        self._compile = compile
        self._models = Models()
        self._spans = Spans(client, self._models, compile)
        self._collectives = collectives
        self._attached = False
        self._probing: Probing | None = None
        self._watching = False

    def saw_backward(self) -> bool:
        return self._spans.saw_backward

    @property
    def is_over(self) -> bool:
        """Whether the timed steps are."""
        return self.finished or self._probing is not None

    def has_ddp_on_gpu(self) -> bool:
        return self._models.has_ddp_on_gpu

    def spanning(self, name: bytes, call: Function) -> Function:
        return self._spans.spanning(name, call)

    def before_graph_capture(self) -> None:
        """Under our dispatch mode PyTorch picks other kernels, and the graph would keep them for good."""
        if self._probing is not None and not self._watching and not self.finished:
            self.abandon()

    def on_compile(self) -> None:
        if self._attached:
            self._spans.hook_modules()

    def before_boundary(self) -> None:
        self._collectives.report_ended()
        if (words := self._spans.batches.take(self._spans.saw_backward)) and not self._client.states_batches:
            self._client.ask("batch " + words)
        if self._probing is None or self.finished:
            return
        if self._watching:
            self._probing.end_watch()
            self.finished = True
        else:
            self._probing.end_update()
            self._watching = True
            self._detach()

    def after_boundary(self, answer: int, probe_now: bool) -> None:
        self._spans.next_update()
        if self._probing is not None or self.finished:
            return
        if not self._attached:
            self._attached = True
            self._models.scan()
            self._spans.attach()
            self._training.observer = self._spans
        self._collectives.spans = self._spans
        self._collectives.attach()
        if not answer & _nvtx.DONE and not probe_now:
            self.graphed = False
        else:
            self._describe()
            self._spans.listener = self._probing = Probing(
                self._client, self._models, self._spans, self._training, self._compile
            )

    def _describe(self) -> None:
        self._models.scan()
        trained = set(self._training.parameters())
        self._models.describe(self._client, trained)
        trains = self._training.has_stepped or self._spans.ever_saw_backward
        self._client.send("tag", key="phase", value="train" if trains else "infer")
        self._client.send("tag", key="torch", value=str(torch.__version__))
        if self.graphed:
            self._client.send("gap", code="graphed_update", text=_GRAPHED)
        if self._compile.has_modules or (self._compile.used() and self._models.mostly_uncalled(trained)):
            self._client.send("gap", code="compiled_model", text=_COMPILED)

    def _detach(self) -> None:
        self._attached = False
        self._training.observer = self._spans.listener = None
        self._spans.detach()
        self._collectives.detach()

    def abandon(self) -> None:
        self.finished = True
        self._detach()
        if self._probing is not None:
            self._probing.stop()
            self._probing.end_watch()

    def at_exit(self) -> None:
        if self._probing is None:
            self._describe()
        else:
            self._probing.stop()
            self._probing.stop_watching()
        self._detach()
