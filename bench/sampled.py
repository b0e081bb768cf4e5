"""Steps of plain Python, 40 frames deep, some of which are captured. Prints how much longer those took."""

import statistics
import time

import tracegraph

STEPS = 60


def work(depth: int) -> int:
    return work(depth - 1) if depth else sum(number * number for number in range(200_000))


times: dict[bool, list[int]] = {False: [], True: []}
for _ in range(STEPS):
    with tracegraph.span("step"):
        began = time.perf_counter_ns()
        work(40)
        times[tracegraph.capturing()].append(time.perf_counter_ns() - began)
print(statistics.median(times[True]) / statistics.median(times[False]) - 1)
