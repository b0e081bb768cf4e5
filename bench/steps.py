"""The cost of analysing all of 10,000 steps, beside that of 1,000."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import simulate
from measure import TRACEGRAPH, in_turns

FEW, MANY = 1_000, 10_000
LAUNCHES = 4  # In each step.
Record = dict[str, object]


def records(steps: int, syncs: bool) -> Iterator[Record]:
    """Each step launches kernels, and a side stream waits for an event of the step before. Without a sync in each
    step, the GPU falls ever further behind."""
    names = ["step", "cudaLaunchKernel", "gemm", "cudaEventRecord", "cudaStreamWaitEvent", "cudaStreamSynchronize"]
    yield from ({"kind": "name", "id": number, "text": text} for number, text in enumerate(names, 1))
    now = free = calls = 0

    def call(name: str, until: int = 0) -> Record:
        nonlocal now, calls
        start, now, calls = now, max(now + 3000, until), calls + 1
        times = {"start_ns": start, "end_ns": now - 100}
        return {"kind": "call", "tid": 1, "name": names.index(name) + 1, "correlation": calls} | times

    def on_stream(kind: str, stream: int, **fields: object) -> Record:
        return {"kind": kind, "correlation": calls, "device": 0, "context": 1, "stream": stream} | fields

    for number in range(1, steps + 1):
        start = now
        yield call("cudaStreamWaitEvent")
        yield on_stream("sync", 8, type="stream_wait_event", event=1)
        for _ in range(LAUNCHES):
            yield call("cudaLaunchKernel")
            begins = max(now, free) + 500
            free = begins + 9000
            yield on_stream("kernel", 7, name=3, start_ns=begins, end_ns=free)
        yield call("cudaEventRecord")
        yield on_stream("event_record", 7, event=1)
        if syncs:
            yield call("cudaStreamSynchronize", until=free + 900)
            yield on_stream("sync", 7, type="stream")
        times = {"tid": 1, "start_ns": start, "end_ns": now}
        yield {"kind": "span", "id": number, "name": 1} | times
        yield {"kind": "update", "number": number, "state": "captured"} | times


def write_one_rank(path: Path, steps: int, syncs: bool) -> None:
    body = list(records(steps, syncs))
    header: Record = {"kind": "header", "schema": "tracegraph/dump/1", "mode": "between", "marker": "step"}
    header |= {"simulated": True, "device_tracing": True, "start_ns": 0, "end_ns": body[-1]["end_ns"]}
    closing: list[Record] = [
        {"kind": "seal", "records": len(body) + 1, "losses": {}},
        {"kind": "end", "reason": "exit"},
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in [header, *body, *closing]))


def write_ranks(folder: Path, steps: int) -> None:
    folder.mkdir()
    for number, rank in enumerate(simulate.simulate(simulate.Job(ranks=2, layers=1, steps=steps + 1))):
        (folder / f"rank{number}.tracegraph.jsonl").write_text(simulate.header(rank, number, 2) + simulate.body(rank))


def report() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for shape in ("a sync in each", "a growing backlog", "two ranks"):
            commands: list[list[str | Path]] = []
            for steps in (FEW, MANY):
                path = Path(scratch, f"{shape} {steps}")
                if shape == "two ranks":
                    write_ranks(path, steps)
                else:
                    write_one_rank(path, steps, syncs=shape == "a sync in each")
                commands.append([TRACEGRAPH, "summary", path, "--updates", str(steps)])
            few, many = in_turns(*commands)
            print(f"steps with {shape}: {MANY:,} in {many}; {FEW:,} in {few}; ratio {many.seconds / few.seconds:.1f}")
