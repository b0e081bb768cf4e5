"""Times a small transformer's steps under `tracegraph run --torch --updates N`, with N as the argument.

Identical runs differ by several percent, so every figure is a median over pairs of neighbouring steps of one process.
That takes switching the hooks off and on, which only the package's internals can do.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
import tracegraph
import tracegraph.torch
from torch import nn

DORMANT_PAIRS = 1000

model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 2, 64, batch_first=True), 4)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, foreach=True)
batch = torch.randn(8, 16, 32)


def timed(action: Callable[[], object]) -> int:
    began = time.perf_counter_ns()
    action()
    return time.perf_counter_ns() - began


def gradients() -> None:
    optimizer.zero_grad()
    model(batch).square().mean().backward()


def step() -> None:
    gradients()
    optimizer.step()


def captured(rounds: int) -> dict[str, float]:
    while not tracegraph.capturing():
        step()
    session = tracegraph.torch._session
    assert session is not None and session._capture is not None
    capture = session._capture
    plain, ours, theirs = [], [], []
    # Each is timed on its second step in a row, as the selected update follows the armed one.
    for _ in range(rounds):
        step()
        ours.append(timed(step))
        capture._spans.detach()
        session._training.observer = None
        step()
        plain.append(timed(step))
        with torch.profiler.profile(record_shapes=True, profile_memory=True, with_stack=True):
            step()
            theirs.append(timed(step))
        capture._spans.attach()
        session._training.observer = capture._spans

    def slowdown(times: list[int]) -> float:
        return statistics.median(slow / fast - 1 for slow, fast in zip(times, plain, strict=True))

    return {"step_ns": statistics.median(plain), "ours": slowdown(ours), "profiler": slowdown(theirs)}


def dormant(steps_a_second: float) -> float:
    """The one hook that stays on wraps the optimizer's step, so only that call is timed. Once a second it reports."""
    for _ in range(20):
        step()
    hooked = type(optimizer).step
    calls = [hooked, vars(hooked)["__wrapped__"]]
    assert tracegraph.torch._session is not None
    late = tracegraph.torch._session._training.late
    # The optimizer's own arithmetic varies by far more than the hook costs, so it is taken out of both sides.
    inside: list[int] = []
    optimizer.register_step_pre_hook(lambda *_: inside.append(time.perf_counter_ns()))
    optimizer.register_step_post_hook(lambda *_: inside.append(time.perf_counter_ns()))
    differences, reports = [], []
    for pair in range(DORMANT_PAIRS):
        times, late.due = {}, sys.maxsize
        for call in calls if pair % 2 else calls[::-1]:
            gradients()
            began = time.perf_counter_ns()
            call(optimizer)
            times[call] = time.perf_counter_ns() - began - (inside.pop() - inside.pop())
        differences.append(times[calls[0]] - times[calls[1]])
        if (count := len(late.times)) >= steps_a_second:
            reports.append(timed(late.tell) / count)
    return statistics.median(differences) + statistics.median(reports)


figures = captured(int(sys.argv[1]) // 6)
print(json.dumps(figures | {"dormant_ns": dormant(1e9 / figures["step_ns"])}))
