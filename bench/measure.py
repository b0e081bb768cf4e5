"""What every benchmark uses: where the programs are, and how they are timed."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
TRACEGRAPH = BUILD / "bin" / "tracegraph"
Words = Sequence[str | Path]


def nsys() -> str | Path | None:
    return next(BUILD.glob("deps/nsys/nsight-compute-*/host/target-linux-x64/nsys"), None) or shutil.which("nsys")


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s and {self.mebibytes:,.0f} MiB"


def cost(command: Words, under: Words = (), runs: int = 3, before: Callable[[], object] = lambda: None) -> Cost:
    """Medians. The time is of the whole, and the memory that of `command` alone."""
    times, peaks = [], []
    with tempfile.NamedTemporaryFile("r") as peak:
        for _ in range(runs):
            before()
            began = time.perf_counter()
            subprocess.run(
                [*under, BUILD / "bench" / "bench_peak", peak.name, *command], check=True, capture_output=True
            )
            times.append(time.perf_counter() - began)
            peaks.append(int(Path(peak.name).read_text()) / 1024)
    return Cost(statistics.median(times), statistics.median(peaks))


def in_turns(short: Words, long: Words) -> tuple[Cost, Cost]:
    """The pair of median ratio, since a shared machine's speed changes from minute to minute."""
    pairs = [(cost(short, runs=5), cost(long, runs=1)) for _ in range(3)]
    return sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[1]


def medians(program: str, name: str, under: Words = (), only: str = "") -> dict[str, dict[str, float]]:
    """Runs a program of Google Benchmark's, and leaves its JSON beside it."""
    output = BUILD / "bench" / f"{name}.json"
    output.unlink(missing_ok=True)
    flags = [f"--benchmark_out={output}", f"--benchmark_filter={only}", "--benchmark_enable_random_interleaving=true"]
    # A tool that waits in vain for its range counts that as a failure.
    subprocess.run([*under, BUILD / "bench" / program, *flags], check=False, capture_output=True)
    rows = json.loads(output.read_text())["benchmarks"]
    return {row["name"].split("/")[0]: row for row in rows if row.get("aggregate_name") == "median"}
