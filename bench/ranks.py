"""The cost of summarising 1,024 ranks, beside that of 102."""

import gzip
import tempfile
from pathlib import Path

import simulate
from measure import TRACEGRAPH, cost

DISTINCT = 8  # The other ranks repeat these, each on a clock of its own.


def report() -> None:
    ranks = simulate.simulate(simulate.Job(ranks=DISTINCT, layers=49, steps=10))
    bodies = [gzip.compress(simulate.body(rank).encode(), 1) for rank in ranks]
    costs = []
    for count in (102, 1024):
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(count):
                header = gzip.compress(simulate.header(ranks[number % DISTINCT], number, count).encode())
                Path(scratch, f"rank{number}.tracegraph.jsonl.gz").write_bytes(header + bodies[number % DISTINCT])
            costs.append(cost([TRACEGRAPH, "summary", scratch]))
    few, many = costs
    events = len(ranks[0].records)
    print(f"ranks of {events:,} events: 1,024 in {many}; 102 in {few}; ratio {many.seconds / few.seconds:.1f}")
