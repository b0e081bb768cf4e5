"""torch_cost.py MODEL [--profile]: prints the time of every step. --profile adds some under torch.profiler."""

import json
import sys
import time

import torch
from torch_parts import Step, mlp, profiler, train_once

# Width, layers and batch size.
MODELS = {"launch-bound": (64, 40, 16), "gpu-bound": (4096, 2, 2048)}
STEPS = 220
PROFILED = 5


def timed(step: Step) -> int:
    began = time.perf_counter_ns()
    step()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - began


def main(name: str, profile: bool) -> None:
    width, layers, rows = MODELS[name]
    model, batch = mlp(width, layers), torch.randn(rows, width, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        train_once(model, optimizer, batch)

    printed = {"step_ns": [timed(step) for _ in range(STEPS)]}
    if profile:
        times = []
        with profiler(active=PROFILED) as recording:
            for _ in range(1 + PROFILED):
                times.append(timed(step))
                recording.step()
        printed["profiled_step_ns"] = times[1:]
    print(json.dumps(printed))


if __name__ == "__main__":
    main(sys.argv[1], "--profile" in sys.argv)
