"""What capturing costs a program, beside nsys and torch.profiler."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BUILD, TRACEGRAPH, Words, cost, medians, nsys

NSYS_FLAGS = ["profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--force-overwrite=true"]
WAITING = ["--capture-range=nvtx", "--nvtx-capture=never", "-e", "NSYS_NVTX_PROFILER_REGISTER_ONLY=0"]
# What a push and a pop may cost, in pairs of clock reads. Over twice what is measured, so that only a real rise fails.
HIGHEST_RATIOS = {"recorded_constant": 5, "recorded_changing": 8, "recorded_twothreads": 6, "dormant_constant": 1}
HIGHEST_RATIOS |= {"on_demand_constant": 1, "on_slow_constant": 5, "on_slow_changing": 8}


def report_ranges(with_peers: bool) -> None:
    peer = nsys() if with_peers else None
    cases: list[tuple[str, str, Words, Words]] = [
        ("recorded", "Constant", ["--whole"], []),
        ("recorded", "Changing", ["--whole"], []),
        ("recorded", "TwoThreads", ["--whole"], []),
        ("dormant", "Constant", ["--update", "1000"], WAITING),
        ("on_demand", "Constant", ["--on-demand"], WAITING),
        ("on_slow", "Constant", ["--on-demand", "--on-slow", "1000"], []),
        ("on_slow", "Changing", ["--on-demand", "--on-slow", "1000"], []),
    ]
    for state, case, our_flags, their_flags in cases:
        with tempfile.TemporaryDirectory() as scratch:
            name = f"{state}_{case}".lower()
            under = [TRACEGRAPH, "run", *our_flags, "-o", scratch, "--"]
            rows = medians("bench_ranges", name, under, f"{case}|TwoClockReads")
            ours = rows[case]["cpu_time"]
            ratio = ours / rows["TwoClockReads"]["cpu_time"]
            line = f"push and pop, {state}, {case}: {ours:.0f} ns, {ratio:.2f} of two clock reads"
            if peer:
                under = [peer, *NSYS_FLAGS, *their_flags, "-o", f"{scratch}/peer"]
                theirs = medians("bench_ranges", f"{name}_nsys", under, case)[case]["cpu_time"]
                line += f"; under nsys: {theirs:.0f} ns; {theirs / ours:.1f}x cheaper"
        print(line)
        if ratio > HIGHEST_RATIOS[name]:
            raise SystemExit(f"error: that has risen above {HIGHEST_RATIOS[name]} of two clock reads")


def report_buffers() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        under = [
            "env",
            f"STANDIN_CUPTI={BUILD}/tests/plain/cupti-13.0/libcupti.so.13",
            "STANDIN_UNCHECKED=1",
            f"CUDA_INJECTION64_PATH={BUILD}/lib/libtracegraph_inject.so",
            "TRACEGRAPH_WHOLE=1",
            f"TRACEGRAPH_OUTPUT={scratch}",
        ]
        row = medians("bench_buffers", "buffers", under)["Callbacks"]
    ours, copying = 1e9 / row["items_per_second"], row["memcpy_ns"]
    costs = f"{ours:.1f} ns and {row['allocations']:.5f} allocations a record"
    print(f"CUPTI's buffer callbacks: {costs}; memcpy: {copying:.1f} ns; {ours / copying:.1f}x the time")


def report_million() -> None:
    if (peer := nsys()) is None:
        print("a million ranges: nsys was not found")
        return
    program = [BUILD / "bench" / "bench_million"]
    with tempfile.TemporaryDirectory() as scratch:
        run: Words = [TRACEGRAPH, "run", "--whole", "-o", f"{scratch}/run", "--"]
        ours = cost(program, under=run, runs=7, before=lambda: shutil.rmtree(f"{scratch}/run", ignore_errors=True))
        theirs = cost(program, under=[peer, *NSYS_FLAGS, "-o", f"{scratch}/peer"], runs=1)
        theirs.seconds += cost([peer, "stats", "-r", "nvtx_sum", f"{scratch}/peer.nsys-rep"], runs=1).seconds
    print(f"a million ranges, to the summary: {ours}; nsys: {theirs}; {theirs.seconds / ours.seconds:.1f}x faster")


def report_sampler() -> None:
    """Runs differ by more than the sampler costs, so captured steps are held against the others of their own run."""
    program: Words = ["env", f"PYTHONPATH={BUILD}/lib/python", sys.executable, Path(__file__).with_name("sampled.py")]
    slowdowns: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(15):
        for samples, found in slowdowns.items():
            with tempfile.TemporaryDirectory() as scratch:
                run: Words = [TRACEGRAPH, "run", "--update", "21", "--updates", "20", "-o", scratch]
                command = [*run, *([] if samples else ["--no-stacks"]), "--", *program]
                found.append(float(subprocess.run(command, check=True, capture_output=True, text=True).stdout))
    ours, without = statistics.median(slowdowns[True]), statistics.median(slowdowns[False])
    print(f"a captured step of plain Python: {ours:+.1%} with the sampler; {without:+.1%} with --no-stacks")


def report_torch() -> None:
    python, updates = BUILD / "deps" / "torch" / "bin" / "python", "360"
    if not python.exists():
        print("--torch: PyTorch was not found")
        return
    with tempfile.TemporaryDirectory() as scratch:
        run: Words = [TRACEGRAPH, "run", "--torch", "--updates", updates, "-o", scratch]
        command = [*run, "--", "env", "OMP_NUM_THREADS=1", python, Path(__file__).with_name("torch_hooks.py"), updates]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    (BUILD / "bench" / "torch.json").write_text(printed)
    step, ours, theirs, dormant = map(json.loads(printed).get, ("step_ns", "ours", "profiler", "dormant_ns"))
    print(f"--torch, dormant: {dormant / 1e3:.1f} us of a {step / 1e6:.1f} ms step, {dormant / step:.3%}")
    loss, watchdog = map(json.loads(printed).get, ("loss_ns", "watchdog_ns"))
    print(f"--torch, the loss check: {loss / 1e3:.1f} us, {loss / step:.3%}")
    print(f"the watchdog, on its own thread: {watchdog / 1e3:.1f} us a step, {watchdog / step:.3%} of a core")
    print(f"--torch, selected step: {ours:+.1%}; under torch.profiler: {theirs:+.1%}; ratio {ours / theirs:.2f}")
