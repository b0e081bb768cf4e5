"""The cost of summarising 1,024 ranks, beside that of 102."""

import gzip
import os
import subprocess
import tempfile
import time
from pathlib import Path

import simulate

DISTINCT = 8  # The other ranks repeat these, each on a clock of its own.


def measure(command: list[str | Path]) -> tuple[float, int]:
    """Seconds, and the peak resident size in bytes."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began, usage.ru_maxrss << 10


def report(build: Path) -> None:
    ranks = simulate.simulate(simulate.Job(ranks=DISTINCT, layers=49, steps=10))
    bodies = [gzip.compress(simulate.body(rank).encode(), 1) for rank in ranks]
    costs = {}
    for count in (102, 1024):
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(count):
                header = gzip.compress(simulate.header(ranks[number % DISTINCT], number, count).encode())
                Path(scratch, f"rank{number}.tracegraph.jsonl.gz").write_bytes(header + bodies[number % DISTINCT])
            costs[count] = min(measure([build / "bin" / "tracegraph", "summary", scratch]) for _ in range(3))
    (few, _), (many, peak) = costs.values()
    print(
        f"ranks of {len(ranks[0].records):,} events: 1,024 in {many:.1f} s and {peak / 2**20:.0f} MiB; "
        f"102 in {few:.2f} s; ratio {many / few:.1f}"
    )
