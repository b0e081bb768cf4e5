"""The cost of analysing all of 10,000 steps, beside that of 1,000."""

import tempfile
from pathlib import Path

import simulate
from dumps import Dump
from measure import TRACEGRAPH, in_turns

FEW, MANY = 1_000, 10_000
LAUNCHES = 4  # In each step.


def write_one_rank(path: Path, steps: int, syncs: bool) -> None:
    """Each step launches kernels, and a side stream waits for an event of the step before. Without a sync in each
    step, the GPU falls ever further behind."""
    dump = Dump()
    for _ in range(steps):
        with dump.step():
            dump.call("cudaStreamWaitEvent")
            dump.on_gpu("sync", stream=8, type="stream_wait_event", event=1)
            for _ in range(LAUNCHES):
                dump.launch(ns=9000)
            dump.call("cudaEventRecord")
            dump.on_gpu("event_record", stream=7, event=1)
            if syncs:
                dump.sync()
    dump.write(path)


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
                commands.append([TRACEGRAPH, "summary", path, "--steps", str(steps)])
            few, many = in_turns(*commands)
            print(f"steps with {shape}: {MANY:,} in {many}; {FEW:,} in {few}; ratio {many.seconds / few.seconds:.1f}")
