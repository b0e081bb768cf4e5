"""Simulates a small data-parallel training job, and writes its dumps, stamped as simulated.

Each rank has a host thread, a compute stream and a stream for its all-reduces, and a clock of its own. The demo shows
the viewer with this, and tests and benchmarks use it for its known truth.
"""

import argparse
import contextlib
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

US = 1000
CALL, LATENCY, WAKE_UP = 5 * US, 8 * US, 4 * US
COMPUTE, COMMUNICATION = 7, 13
BUCKET_BYTES = 16 << 20
KERNELS = {
    "attention": [("sm90_gemm_bf16_128x128", 150), ("flash_fwd_kernel", 210), ("elementwise_add_kernel", 14)],
    "mlp": [("sm90_gemm_bf16_128x256", 240), ("elementwise_gelu_kernel", 22), ("layer_norm_kernel", 30)],
}


@dataclass
class Job:
    ranks: int = 2
    layers: int = 4
    steps: int = 6
    load_ns: int = 1500 * US
    slow_rank: int = 1
    extra_load_ns: int = 2500 * US
    transfer_ns: int = 400 * US
    seed: int = 0


@dataclass
class Rank:
    noise: random.Random
    now: int = 0
    correlation: int = 0
    spans: int = 0
    free_at: dict[int, int] = field(default_factory=lambda: {COMPUTE: 0, COMMUNICATION: 0})
    names: dict[str, int] = field(default_factory=dict)
    open_spans: list[tuple[str, int]] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)

    def add(self, kind: str, /, **fields: Any) -> dict[str, Any]:
        for key in fields.keys() & {"name", "domain"}:
            fields[key] = self.names.setdefault(fields[key], len(self.names) + 1)
        self.records.append(record := {"kind": kind, **fields})
        return record

    def spend(self, time: int) -> None:
        self.now += round(time * self.noise.uniform(0.97, 1.03))

    def push(self, name: str) -> None:
        self.open_spans.append((name, self.now))
        self.spend(3 * US)

    def pop(self, **fields: Any) -> None:
        self.spend(2 * US)
        name, start = self.open_spans.pop()
        self.spans += 1
        self.add("span", tid=1, id=self.spans, name=name, start_ns=start, end_ns=self.now, **fields)

    def call(self, name: str, until: int = 0) -> dict[str, int]:
        """Returns what ties another record to it."""
        self.correlation += 1
        start, self.now = self.now, max(self.now + CALL, until)
        self.add("call", tid=1, name=name, correlation=self.correlation, start_ns=start, end_ns=self.now)
        return {"correlation": self.correlation, "device": 0, "context": 1}

    def launch(self, kind: str, time: int, stream: int = COMPUTE, **fields: Any) -> dict[str, Any]:
        start = max(self.now + LATENCY, self.free_at[stream] + US)
        self.free_at[stream] = end = start + round(time * self.noise.uniform(0.99, 1.01))
        ids = self.call("cudaLaunchKernel" if kind == "kernel" else "cudaMemcpyAsync")
        self.spend(12 * US)
        return self.add(kind, **ids, stream=stream, start_ns=start, end_ns=end, **fields)

    def order(self, first: int, then: int) -> None:
        event = {"event": 1, "event_sync": self.correlation}
        self.add("event_record", **self.call("cudaEventRecord"), stream=first, **event)
        self.add("sync", **self.call("cudaStreamWaitEvent"), type="stream_wait_event", stream=then, **event)
        self.free_at[then] = max(self.free_at[then], self.free_at[first])

    def memory(self, kind: str, address: int) -> None:
        ids = self.call("cudaMallocAsync" if kind == "alloc" else "cudaFreeAsync") | {"async": True}
        self.add(kind, **ids, address=hex(address << 30), bytes=(96 + 32 * (address % 3)) << 20, memory="device")


@contextlib.contextmanager
def span(ranks: list[Rank], name: str, **fields: Any) -> Iterator[None]:
    for rank in ranks:
        rank.push(name)
    yield
    for rank in ranks:
        rank.pop(**fields)


def run_layer(ranks: list[Rank], factor: int) -> None:
    for name, kernels in KERNELS.items():
        with span(ranks, name):
            for rank in ranks:
                for kernel, time in kernels:
                    rank.launch("kernel", factor * time * US, name=kernel)


def all_reduce(job: Job, ranks: list[Rank], sequence: int) -> None:
    for rank in ranks:
        rank.order(COMPUTE, COMMUNICATION)
    attrs = {"communicator": "0x51", "bytes": BUCKET_BYTES, "sequence": sequence}
    with span(ranks, "ncclAllReduce", domain="NCCL", attrs=attrs):
        kernels = [rank.launch("kernel", 0, COMMUNICATION, name="ncclDevKernel_AllReduce_Sum") for rank in ranks]
    end = max(kernel["start_ns"] for kernel in kernels) + job.transfer_ns
    for rank, kernel in zip(ranks, kernels, strict=True):
        rank.free_at[COMMUNICATION] = kernel["end_ns"] = end


def run_step(job: Job, ranks: list[Rank], step: int) -> None:
    with span(ranks, "data_loader"):
        for number, rank in enumerate(ranks):
            rank.spend(job.load_ns + (job.extra_load_ns if number == job.slow_rank else 0))
    with span(ranks, "forward"):
        for rank in ranks:
            copy: dict[str, Any] = {"direction": "host_to_device", "source": "pinned", "destination": "device"}
            rank.launch("copy", 180 * US, bytes=4 << 20, **copy)
        for layer in range(job.layers):
            with span(ranks, f"layer_{layer}"):
                for rank in ranks:
                    rank.memory("alloc", layer + 1)
                run_layer(ranks, 1)
    with span(ranks, "backward"):
        for done, layer in enumerate(reversed(range(job.layers))):
            with span(ranks, f"layer_{layer}"):
                run_layer(ranks, 2)
                for rank in ranks:
                    rank.memory("free", layer + 1)
                all_reduce(job, ranks, step * job.layers + done + 1)
    with span(ranks, "optimizer"):
        for rank in ranks:
            rank.order(COMMUNICATION, COMPUTE)
            rank.launch("kernel", 350 * US, name="multi_tensor_adam_kernel")
    with span(ranks, "log_loss"):
        for rank in ranks:
            ids = rank.call("cudaStreamSynchronize", until=rank.free_at[COMPUTE] + WAKE_UP)
            rank.add("sync", **ids, type="stream", stream=COMPUTE)


def simulate(job: Job) -> list[Rank]:
    ranks = [Rank(random.Random(f"{job.seed} {number}")) for number in range(job.ranks)]
    for rank in ranks:
        rank.add("thread", tid=1, name="main")
        rank.add("device", device=0, name="Simulated GPU")
    for step in range(job.steps):
        starts = [rank.now for rank in ranks]
        with span(ranks, "step"):
            run_step(job, ranks, step)
        for rank, start in zip(ranks, starts, strict=True):
            state = "captured" if step else "warmup"
            rank.add("update", number=step + 1, state=state, tid=1, start_ns=start, end_ns=rank.now)
    return ranks


def clock_of(number: int) -> int:
    """Each host's clock is hours from the next."""
    return 1_700_000_000_000_000_000 + number * 12_345_678_901_234


def header(rank: Rank, number: int, world_size: int) -> str:
    fields = {
        "kind": "header", "schema": "tracegraph/dump/1", "simulated": True, "mode": "between", "marker": "step",
        "start_ns": 0, "end_ns": rank.now, "base_ns": str(clock_of(number)), "host": f"node{number}",
        "job": "simulation", "rank": number, "world_size": world_size, "device_tracing": True,
    }  # fmt: skip
    return json.dumps(fields, separators=(",", ":")) + "\n"


def body(rank: Rank) -> str:
    records = [{"kind": "name", "id": number, "text": text} for text, number in rank.names.items()] + rank.records
    records += [{"kind": "seal", "records": len(records) + 1, "losses": {}}, {"kind": "end", "reason": "exit"}]
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def write(job: Job, folder: Path) -> list[Rank]:
    folder.mkdir(parents=True, exist_ok=True)
    ranks = simulate(job)
    for number, rank in enumerate(ranks):
        (folder / f"rank{number}.tracegraph.jsonl").write_text(header(rank, number, job.ranks) + body(rank))
    return ranks


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write(Job(), parser.parse_args().folder)
