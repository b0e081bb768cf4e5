"""How fast traces are read and summarised, beside simdjson, HolisticTraceAnalysis and nsys."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tiling
from measure import BUILD, TRACEGRAPH, Cost, cost, in_turns, medians, nsys

RECORDINGS = Path(os.environ.get("TRACEGRAPH_RECORDINGS", BUILD.parent.parent / "shared" / "recordings"))
PEERS = BUILD / "deps" / "peers" / "bin"
HTA = """import sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False)"""
TOTALS = "cuda_gpu_kern_sum,cuda_api_sum,cuda_gpu_mem_time_sum"
# Each reader's speed, as a share of its bare loop's. Under half of what is measured, so that only a real fall fails.
LOWEST_RATIOS = {"dump": 0.3, "chrome": 0.2, "candle": 0.06, "digest": 0.1, "csv": 0.12, "sqlite": 0.35}


def report_reading() -> None:
    speeds = {name: row["bytes_per_second"] / 1e9 for name, row in medians("bench_read", "read").items()}
    context = json.loads((BUILD / "bench" / "read.json").read_text())["context"]
    print(f"simdjson's kernel: {context['simdjson_kernel']}; On-Demand's front end: {context['simdjson_front_end']}")
    for reader, lowest in LOWEST_RATIOS.items():
        ours, bare = speeds[reader], speeds[f"{reader}_bare"]
        line = f"reading {reader}: {ours:.2f} GB/s; bare loop: {bare:.2f} GB/s; ratio {ours / bare:.2f}"
        if threaded := speeds.get(f"{reader}_threads"):
            line += f"; {threaded / ours:.2f}x on two threads"
        if threaded := speeds.get(f"{reader}_bare_threads"):
            line += f", where two bare loops gain {threaded / bare:.2f}x"
        print(line)
        if ours / bare < lowest:
            raise SystemExit(f"error: that ratio has fallen below {lowest}")


def beside(path: Path, peer: str, theirs: Cost) -> None:
    ours = cost([TRACEGRAPH, "summary", path], runs=7)
    ratios = f"{theirs.seconds / ours.seconds:.1f}x faster, in {ours.mebibytes / theirs.mebibytes:.2f} of the memory"
    print(f"summary of {path.name}, {path.stat().st_size / 1e6:.0f} MB: {ours}; {peer}: {theirs}; {ratios}")


def report_peers() -> None:
    if not RECORDINGS.is_dir():
        print("peers: the recordings were not found")
        return
    export = RECORDINGS / "nsight" / "mnist-before" / "mnist-before.sqlite.zst"
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(shutil.copy(RECORDINGS / "kineto" / "a100_compile_rank0of16.json.gz", scratch))
        beside(trace, "HTA", cost([PEERS / "python", "-c", HTA, scratch]))
        if peer := nsys():
            tiling.unpack(export, small := Path(scratch, "mnist-before.sqlite"))
            tiling.tile_export(export, large := Path(scratch, "tiled.sqlite"), 60_000_000)
            for file in (small, large):
                for reports in (TOTALS, f"{TOTALS},nvtx_kern_sum"):
                    beside(file, f"nsys stats -r {reports}", cost([peer, "stats", "-r", reports, file]))


def report_scaling() -> None:
    if not RECORDINGS.is_dir():
        print("scaling: the recordings were not found")
        return
    with long_trace(500_000_000) as short, long_trace(5_000_000_000) as long:
        small, large = in_turns([TRACEGRAPH, "summary", short], [TRACEGRAPH, "summary", long])
        share = large.mebibytes * 2**20 / long.stat().st_size
    ratios = f"{large.seconds / small.seconds:.1f}x the time; memory {share:.2f} of the file"
    print(f"summary of 5 GB of Kineto: {large}; of 500 MB: {small}; {ratios}")


QUESTIONS = """import json, sys, time, tracegraph
def timed(ask):
    began = time.perf_counter()
    ask()
    return time.perf_counter() - began
trace = []
first = timed(lambda: trace.append(tracegraph.open(sys.argv[1])) or trace[0].summary())
kinds = ("kernels", "critical-path", "roofline", "findings", "kernel-runs")
later = {kind: timed(lambda: trace[0].query(kind)) for kind in kinds}
print(json.dumps([first, later | {"whatif": timed(lambda: trace[0].whatif("bf16"))}]))"""


@contextlib.contextmanager
def long_trace(size: int) -> Iterator[Path]:
    """A real Kineto trace, repeated to `size` bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace.json")
        tiling.tile_kineto(RECORDINGS / "kineto" / "a100_ddp_nccl_rank0of2.json.gz", trace, size)
        os.sync()
        yield trace


def report_second_question() -> None:
    if not RECORDINGS.is_dir():
        print("second-question: the recordings were not found")
        return
    with long_trace(500_000_000) as trace:
        variables = os.environ | {"PYTHONPATH": str(BUILD / "lib" / "python")}
        first, later = json.loads(subprocess.check_output([sys.executable, "-c", QUESTIONS, trace], env=variables))
    shares = ", ".join(f"{name} {seconds / first:.3f}" for name, seconds in later.items())
    print(f"500 MB from Python: open and summary in {first:.2f} s; later questions, as a share of that: {shares}")


def report_whole_run() -> None:
    if not RECORDINGS.is_dir():
        print("whole-run: the recordings were not found")
        return
    with long_trace(500_000_000) as trace:
        run, step = in_turns([TRACEGRAPH, "summary", trace], [TRACEGRAPH, "summary", trace, "--update", "5"])
    print(f"summary of 500 MB, of the run: {run}; of one step: {step}; ratio {run.seconds / step.seconds:.2f}")
