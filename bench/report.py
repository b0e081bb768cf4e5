"""Runs the benchmarks, leaves their JSON in BUILD/bench, and prints each figure beside its baseline."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import ranks
import viewer


def medians(program: Path, name: str, under: Sequence[str | Path] = ()) -> dict[str, dict[str, float]]:
    output = program.parent / f"{name}.json"
    subprocess.run(
        [*under, program, f"--benchmark_out={output}", "--benchmark_enable_random_interleaving=true"],
        check=True,
        capture_output=True,
    )
    rows = json.loads(output.read_text())["benchmarks"]
    return {row["name"].split("/")[0]: row for row in rows if row.get("aggregate_name") == "median"}


def report_reading(build: Path) -> None:
    rows = medians(build / "bench" / "bench_read", "read")
    ours, bare = (rows[name]["bytes_per_second"] / 1e9 for name in ("DumpIntoTrace", "DumpBareLoop"))
    print(f"dump into Trace: {ours:.2f} GB/s; bare simdjson loop: {bare:.2f} GB/s; ratio {ours / bare:.2f}")


def report_ranges(build: Path, with_peers: bool) -> None:
    def cost(name: str, under: Sequence[str | Path]) -> float:
        return medians(build / "bench" / "bench_ranges", name, under)["PushPop"]["cpu_time"]

    with tempfile.TemporaryDirectory() as scratch:
        ours = cost("ranges", [build / "bin" / "tracegraph", "run", "--whole", "-o", scratch, "--"])
        line = f"recorded push and pop: {ours:.0f} ns"
        nsys = next(build.glob("deps/nsys/nsight-compute-*/host/target-linux-x64/nsys"), None) or shutil.which("nsys")
        if with_peers and nsys:
            flags = ["--trace=nvtx", "--sample=none", "--cpuctxsw=none", "-o", f"{scratch}/peer"]
            theirs = cost("ranges_nsys", [nsys, "profile", *flags])
            line += f"; under nsys: {theirs:.0f} ns; ratio {ours / theirs:.2f}"
        elif with_peers:
            line += "; nsys was not found"
    print(line)


def report_torch(build: Path) -> None:
    python, updates = build / "deps" / "torch" / "bin" / "python", "360"
    if not python.exists():
        print("--torch: PyTorch was not found")
        return
    with tempfile.TemporaryDirectory() as scratch:
        run: list[str | Path] = [build / "bin" / "tracegraph", "run", "--torch", "--updates", updates, "-o", scratch]
        command = [*run, "--", "env", "OMP_NUM_THREADS=1", python, Path(__file__).with_name("torch_hooks.py"), updates]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    (build / "bench" / "torch.json").write_text(printed)
    step, ours, theirs, dormant = map(json.loads(printed).get, ("step_ns", "ours", "profiler", "dormant_ns"))
    print(f"--torch, dormant: {dormant / 1e3:.1f} us of a {step / 1e6:.1f} ms step, {dormant / step:.3%}")
    print(f"--torch, selected update: {ours:+.1%}; under torch.profiler: {theirs:+.1%}; ratio {ours / theirs:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--no-peers", action="store_true", help="only those that need no other tool, and little time")
    arguments = parser.parse_args()
    report_reading(arguments.build)
    report_ranges(arguments.build, not arguments.no_peers)
    if not arguments.no_peers:
        report_torch(arguments.build)
        ranks.report(arguments.build)
        viewer.report(arguments.build)


if __name__ == "__main__":
    main()
