"""What the PyTorch programs share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

Step = Callable[[], object]


def mlp(width: int, layers: int) -> Any:
    torch.manual_seed(0)
    with torch.device("cuda"):
        return nn.Sequential(*(part for _ in range(layers) for part in (nn.Linear(width, width), nn.GELU())))


def train_once(model: Any, optimizer: Any, batch: Any) -> Any:
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss


def graphed(step: Step, warm_up: int) -> Step:
    """As PyTorch's manual says to capture a whole training step."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(warm_up):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Step = graph.replay
    return replay


def profiler(active: int) -> Any:
    """With its default activities, and one step of warm-up as tracegraph has."""
    return torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=1, active=active, repeat=1))
