"""torch_pairs.py NAME SIDE...: prints the mean step of a training loop `before` a change, or `after` it."""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch_parts import Step, graphed, mlp, train_once

WARM_UP = 15
BLOCKS = 3
STEPS_IN_BLOCK = 10


def sgd(model: Any) -> Any:
    return torch.optim.SGD(model.parameters(), lr=0.01)


def loop(width: int, layers: int, rows: int, optimizer: Callable[[Any], Any] = sgd) -> Callable[[], Any]:
    model, batch = mlp(width, layers), torch.randn(rows, width, device="cuda")
    stepper = optimizer(model)
    return lambda: train_once(model, stepper, batch)


class SlowBatches:
    """Each takes 8 ms to read."""

    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int) -> Any:
        time.sleep(0.008)
        return torch.ones(64, 1024)


def loader_workers(after: bool) -> Step:
    batches = iter(torch.utils.data.DataLoader(SlowBatches(), batch_size=None, num_workers=8 if after else 0))
    model = mlp(1024, 8)
    optimizer = sgd(model)
    return lambda: train_once(model, optimizer, next(batches).cuda())


def pinned_memory(after: bool) -> Step:
    model, batch = mlp(2048, 2), torch.ones(8192, 2048, pin_memory=after)
    optimizer = sgd(model)
    return lambda: train_once(model, optimizer, batch.cuda(non_blocking=after))


def item(after: bool) -> Step:
    train = loop(2048, 4, 2048)

    def step() -> None:
        loss = train()
        if not after:
            loss.item()
        time.sleep(0.002)  # Host work, which the GPU could be hiding.

    return step


def cuda_graphs(after: bool) -> Step:
    step = loop(64, 40, 16)
    return graphed(step, warm_up=3) if after else step


def bf16(after: bool) -> Step:
    model, batch = mlp(4096, 2), torch.randn(2048, 4096, device="cuda")
    optimizer, forward = sgd(model), torch.autocast("cuda", torch.bfloat16, enabled=after)(model.forward)
    return lambda: train_once(forward, optimizer, batch)


def tf32(after: bool) -> Step:
    torch.set_float32_matmul_precision("high" if after else "highest")
    return loop(4096, 2, 2048)


def sdpa(after: bool) -> Step:
    model = mlp(64, 1).bfloat16()
    optimizer, batch = sgd(model), torch.randn(4, 16, 2048, 64, device="cuda", dtype=torch.bfloat16)

    def attend(tokens: Any) -> Any:
        values = model(tokens)
        if after:
            return torch.nn.functional.scaled_dot_product_attention(values, values, values)
        return (values @ values.transpose(-1, -2) / 8).softmax(-1) @ values

    return lambda: train_once(attend, optimizer, batch)


def fused_optimizer(after: bool) -> Step:
    return loop(1024, 24, 64, lambda model: torch.optim.AdamW(model.parameters(), foreach=False, fused=after))


def streams(after: bool) -> Step:
    model, batch = mlp(2048, 2), torch.ones(8192, 2048, pin_memory=True)
    optimizer, main = sgd(model), torch.cuda.current_stream()
    uploads = torch.cuda.Stream() if after else main
    buffers = itertools.cycle([(torch.empty_like(batch, device="cuda"), torch.cuda.Event()) for _ in range(2)])

    def step() -> None:
        buffer, free = next(buffers)
        with torch.cuda.stream(uploads):
            free.wait()
            buffer.copy_(batch, non_blocking=True)
        main.wait_stream(uploads)
        train_once(model, optimizer, buffer)
        free.record()

    return step


def compiled(after: bool) -> Step:
    model, batch = mlp(256, 1), torch.randn(65536, 256, device="cuda")
    optimizer = sgd(model)

    def chain(values: Any) -> Any:
        for _ in range(4):
            values = (values * 1.1 + 0.1).tanh()
        return values

    tail = torch.compile(chain) if after else chain
    return lambda: train_once(lambda rows: tail(model(rows)), optimizer, batch)


PAIRS = {
    "loader-workers": loader_workers,
    "pinned-memory": pinned_memory,
    "item": item,
    "cuda-graphs": cuda_graphs,
    "bf16": bf16,
    "tf32": tf32,
    "sdpa": sdpa,
    "fused-optimizer": fused_optimizer,
    "streams": streams,
    "compile": compiled,
}


def mean_step_ns(step: Step, steps: int) -> int:
    """Without a wait between the steps, which would hide what several of the changes gain."""
    began = time.perf_counter_ns()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - began) // steps


def measure(step: Step) -> int:
    mean_step_ns(step, WARM_UP)
    return statistics.median_low(mean_step_ns(step, STEPS_IN_BLOCK) for _ in range(BLOCKS))


if __name__ == "__main__":
    print(json.dumps({side: measure(PAIRS[sys.argv[1]](side == "after")) for side in sys.argv[2:]}))
