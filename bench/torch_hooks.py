"""Times a small transformer's steps under `tracegraph run --torch --updates N`, with N as the argument.

Identical runs differ by several percent, so every figure is a median over pairs of neighbouring steps of one process.
That takes switching the hooks off and on, which only the package's internals can do.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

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
    # Each is timed on its second step in a row, as the selected step follows the armed one.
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
    """The hook that counts steps wraps the optimizer's step, so only that call is timed. Once a second it reports."""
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
        times, late.shared[1] = {}, sys.maxsize
        for call in calls if pair % 2 else calls[::-1]:
            gradients()
            began = time.perf_counter_ns()
            call(optimizer)
            times[call] = time.perf_counter_ns() - began - (inside.pop() - inside.pop())
        differences.append(times[calls[0]] - times[calls[1]])
        if (count := len(late.times)) >= steps_a_second:
            reports.append(timed(late.report) / count)
    late.shared[1] = 0
    return statistics.median(differences) + statistics.median(reports)


def loss_check() -> float:
    """The time until autograd is called, with the wrapper and without, after a forward pass has used the caches."""
    hooked = torch.autograd.backward
    calls = [hooked, vars(hooked)["__wrapped__"]]
    engine, reached = torch.autograd._engine_run_backward, []

    def noted(*args: object, **kwargs: object) -> object:
        reached.append(time.perf_counter_ns())
        return engine(*args, **kwargs)

    vars(torch.autograd)["_engine_run_backward"] = noted
    differences = []
    for pair in range(DORMANT_PAIRS):
        times = {}
        for call in calls if pair % 2 else calls[::-1]:
            loss = model(batch).square().mean()
            began = time.perf_counter_ns()
            call(loss)
            times[call] = reached.pop() - began
            optimizer.step()
        differences.append(times[calls[0]] - times[calls[1]])
    vars(torch.autograd)["_engine_run_backward"] = engine
    return statistics.median(differences)


def watchdog() -> float:
    """The processor time of the library's threads that last, for each step."""

    def used() -> dict[Path, int]:
        tasks = [task for task in Path("/proc/self/task").iterdir() if (task / "comm").read_text() == "tracegraph\n"]
        return {task: int((task / "schedstat").read_text().split()[0]) for task in tasks}

    time.sleep(0.2)  # A stall, after which it wakes for every deadline. That is its dearest state.
    step()
    tracegraph.torch._session._late.report()  # type: ignore[union-attr]
    time.sleep(0.02)
    before = used()
    for _ in range(DORMANT_PAIRS):
        step()
    time.sleep(0.01)
    return sum(now - before[task] for task, now in used().items() if task in before) / DORMANT_PAIRS


figures = captured(int(sys.argv[1]) // 6)
figures["dormant_ns"] = dormant(1e9 / figures["step_ns"])
figures |= {"loss_ns": loss_check(), "watchdog_ns": watchdog()}
print(json.dumps(figures))
