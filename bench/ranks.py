"""The cost of summarising 1,024 ranks, beside that of 102."""

import gzip
import tempfile
from pathlib import Path

import simulate
from measure import TRACEGRAPH, in_turns

DISTINCT = 8  # The other ranks repeat these, each on a clock of its own.


def report() -> None:
    ranks = simulate.simulate(simulate.Job(ranks=DISTINCT, layers=49, steps=10))
    bodies = [gzip.compress(simulate.body(rank).encode(), 1) for rank in ranks]
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, count in ((small, 102), (large, 1024)):
            for number in range(count):
                header = gzip.compress(simulate.header(ranks[number % DISTINCT], number, count).encode())
                Path(folder, f"rank{number}.tracegraph.jsonl.gz").write_bytes(header + bodies[number % DISTINCT])
        few, many = in_turns([TRACEGRAPH, "summary", small], [TRACEGRAPH, "summary", large])
    events = len(ranks[0].records)
    print(f"ranks of {events:,} events: 1,024 in {many}; 102 in {few}; ratio {many.seconds / few.seconds:.1f}")
