"""torch_training.py MODE [--profile]: trains a small model, and prints a checksum of its weights. With --profile it
also prints the kernels that torch.profiler finds in its last step. With --until-stopped it trains until there is a
file `stop`."""

import ctypes
import hashlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch_parts import Step, graphed, mlp, profiler, train_once

STEPS = 24
MASK_SHAPE = (16, 8, 1024, 1024)  # 512 MiB.


def make_step(mode: str, model: Any, folder: Path) -> Step:
    batch = torch.randn(256, 512, device="cuda")
    if mode == "ddp":
        torch.distributed.init_process_group("nccl", init_method=f"file://{folder}/store", rank=0, world_size=1)
        model = torch.nn.parallel.DistributedDataParallel(model, device_ids=[0])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    if mode == "compiled":
        model = torch.compile(model)

    def step() -> None:
        if mode == "triton":
            import triton_kernel

            triton_kernel.launch(batch)
        if mode == "masked":
            torch.full(MASK_SHAPE, -torch.inf, device="cuda").triu_(1)
        train_once(model, optimizer, batch)

    return graphed(step, warm_up=5) if mode == "graphed" else step


def profiled(step: Step, folder: Path) -> dict[str, int]:
    with profiler(active=1) as recording:
        for _ in range(2):
            step()
            torch.cuda.synchronize()
            recording.step()
    recording.export_chrome_trace(str(folder / "trace.json"))
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    microseconds = [event["dur"] for event in events if event.get("cat") == "kernel"]
    return {"kernels": len(microseconds), "kernel_ns": round(1000 * sum(microseconds))}


def main(mode: str, folder: Path, profile: bool) -> None:
    model = mlp(512, 4)
    step = make_step(mode, model, folder)
    while "--until-stopped" in sys.argv and not Path("stop").exists():
        step()
        torch.cuda.synchronize()
    for _ in range(STEPS - 2 if profile else STEPS):
        step()
        torch.cuda.synchronize()
    printed: dict[str, object] = {"steps": STEPS, "profiled": profiled(step, folder) if profile else None}
    printed |= {"peak_bytes": torch.cuda.max_memory_allocated(), "mask_bytes": 4 * torch.Size(MASK_SHAPE).numel()}
    weights = [parameter.detach().cpu() for parameter in model.parameters()]
    printed["checksum"] = hashlib.sha256(
        b"".join(ctypes.string_at(w.data_ptr(), w.nbytes) for w in weights)
    ).hexdigest()
    print(json.dumps(printed))
    if mode == "ddp":
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch), "--profile" in sys.argv)
