"""Is the summary true, and does the program compute the same with us as without?"""

import concurrent.futures
import functools

from harness import Capture, Check, Json, Outcome, State, Trial, expect

# Gaps that say nothing against the capture. A GPU's clock is ordinarily a few microseconds off the host's.
HARMLESS_GAPS = {
    "no_allocations",
    "device_clock_skew",
    "device_clock_shifted",
    "graph_launch_cost",
    "event_tracing",
    "graphed_update",
    "compiled_model",
    "no_gradients",
    "no_debug_info",  # The packed programs are stripped.
}
# These limit the analysis of a true capture. They are reported, and fail nothing.
REPORTED_GAPS = {"inferred_waits", "unexplained_time", "spans_cut"}

# Two runs of a step differ by clock speed and cache state. A microsecond is the least that either tool resolves.
DURATION_TOLERANCE = 0.15
DURATION_SLACK_NS = 1000

# From scenarios.cu. A spin ends at the first tick of the GPU's timer after its time, and that may tick every 32 us.
SPINS_NS = [2_000_000, 3_000_000]
SPIN_SLACK_NS = 100_000

SNAPS = 12


def expect_sound(capture: Capture) -> Json:
    summary = capture.summary()
    gaps = {gap["code"]: gap["message"] for gap in summary["gaps"]}
    harmful = [f"{code}: {text}" for code, text in gaps.items() if code not in HARMLESS_GAPS | REPORTED_GAPS]
    expect(not harmful, "\n".join(["the capture has gaps", *harmful]))
    expect(bool(summary["totals"]["kernels"]), "no kernel was captured")
    totals = summary["totals"]
    return {
        "update": summary["updates"]["selected"],
        "cupti_version": summary["provenance"]["cupti_version"],
        "gaps": sorted(gaps),
        **{field: totals[field] for field in ("kernels", "kernel_ns", "copies", "wall_ns")},
    }


def expect_same_results(capture: Capture, bare: Json) -> None:
    ours, theirs = capture.printed["checksum"], bare["checksum"]
    expect(ours == theirs, f"the results differ: checksum {ours} with tracegraph, {theirs} without")


def doctor(trial: Trial) -> Outcome:
    report = trial.ask("doctor", may_fail=True, TRACEGRAPH_CUPTI=trial.machine.cupti_for_programs)
    found = next(check for check in report["checks"] if check["name"] == "gpu_capture")
    expect(found["state"] == "ok", found["detail"])
    return Outcome(State.PASSED, found["detail"], {check["name"]: check["detail"] for check in report["checks"]})


def demo(trial: Trial) -> Outcome:
    capture = trial.capture(trial.program("tracegraph-demo"))
    figures = expect_sound(capture)
    spans = {row["path"]: row["kernels"] for row in capture.query("spans")}
    kernels = [spans.get(f"step/{name}") for name in ("forward", "loss", "backward", "optimizer")]
    expect(kernels == [3, 1, 4, 2], f"its phases have {kernels} kernels, and train.cc launches [3, 1, 4, 2]")
    return Outcome(State.PASSED, "each phase has the kernels that it launches", figures)


def two_branches(name: str, flags: list[object], copies: int, trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario(name), *flags)
    figures = expect_sound(capture)
    expect_same_results(capture, trial.bare(trial.scenario(name)))
    found = (figures["kernels"], figures["copies"])
    expect(found == (3, copies), f"{found[0]} kernels and {found[1]} memcpys were captured, of 3 and {copies}")
    spin = next(row for row in capture.query("kernels") if row["name"] == "spin")
    measured = [spin["min_ns"], spin["max_ns"]]
    near = all(abs(ours - true) <= SPIN_SLACK_NS for ours, true in zip(measured, SPINS_NS, strict=True))
    expect(near, f"kernels of {SPINS_NS} ns were captured as {measured} ns")
    busy = capture.summary()["devices"][0]["busy_ns"]
    expect(busy < sum(SPINS_NS), f"the two branches did not overlap: the GPU was busy for {busy} ns")
    figures |= {"spin_ns": measured, "kernel_streams": sorted({row["stream"] for row in capture.records("kernel")})}
    detail = f"kernels of 2 and 3 ms read as {measured[0] / 1e6:.3f} and {measured[1] / 1e6:.3f} ms, and overlap"
    return Outcome(State.PASSED, f"{detail}, on streams {figures['kernel_streams']}", figures)


def pytorch(mode: str, trial: Trial) -> Outcome:
    bare = trial.bare(trial.script("torch_training.py", mode, "--profile"))
    capture = trial.capture(trial.script("torch_training.py", mode), "--torch")
    figures = expect_sound(capture) | {"torch_profiler": bare["profiled"]}
    expect_same_results(capture, bare)
    calls = {row["name"]: row["count"] for row in capture.query("api")}
    expect(mode != "graphed" or calls.get("cudaGraphLaunch") == 1, f"step {figures['update']} is not one replay")
    expect(mode != "ddp" or "cudaEventSynchronize" not in calls, f"step {figures['update']} waits for DDP's timers")
    ours = f"{figures['kernels']} kernels in {figures['kernel_ns'] / 1e3:.0f} us"
    if trial.machine.simulated:
        return Outcome(State.PASSED, f"{ours}; torch.profiler sees nothing of the stand-ins", figures)
    kernels, kernel_ns = bare["profiled"]["kernels"], bare["profiled"]["kernel_ns"]
    detail = f"{ours}, and torch.profiler has {kernels} in {kernel_ns / 1e3:.0f} us"
    allowed = DURATION_TOLERANCE * kernel_ns + DURATION_SLACK_NS * kernels
    agrees = figures["kernels"] == kernels and abs(figures["kernel_ns"] - kernel_ns) <= allowed
    return Outcome(State.PASSED if agrees else State.FAILED, f"{detail}; the weights are bit-identical", figures)


def snaps(mode: str, trial: Trial) -> Outcome:
    folder = trial.folder / "job"
    folder.mkdir()
    run = [trial.machine.tracegraph, "run", "--torch", "--on-demand", "--output", folder, "--"]
    counts = []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        job = pool.submit(trial.execute, [*run, *trial.script("torch_training.py", mode, "--until-stopped")])
        try:
            for number in range(1, SNAPS + 1):
                trial.ask("snap", folder, "--timeout", max(trial.seconds_left() / 2, 1))
                if number > 1:  # The first may come while the program warms up, or captures its graph.
                    counts.append(expect_sound(Capture(trial, folder / f"snap-{number:03}", {}))["kernels"])
        finally:
            (trial.folder / "stop").touch()
            trial.dumps += folder.glob(f"snap-{SNAPS:03}/*.tracegraph.jsonl")
            job.result()
    expect(len(set(counts)) == 1, f"the snaps differ in their numbers of kernels: {counts}")
    return Outcome(State.PASSED, f"{SNAPS} snaps of one process, with {counts[0]} kernels each", {"kernels": counts})


def other_framework(script: str, trial: Trial) -> Outcome:
    # XLA's autotuning would choose other kernels from run to run.
    variables = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    bare = trial.bare(trial.script(script), **variables)
    if not bare["on_gpu"]:
        return Outcome(State.SKIPPED, "the installed build does not use the GPU")
    capture = trial.capture(trial.script(script), keep=True, **variables)
    figures = expect_sound(capture)
    expect_same_results(capture, bare)
    return Outcome(State.PASSED, f"{figures['kernels']} kernels; the results are bit-identical", figures)


def _pytorch(mode: str, what: str, seconds: float = 60, more: tuple[str, ...] = ()) -> Check:
    question = f"Does {what} have the kernels that torch.profiler sees, and the same results?"
    run = functools.partial(pytorch, mode)
    return Check(f"correctness/torch-{mode}", question, run, seconds, ("torch", *more), runs_simulated=not more)


def _snaps(mode: str, what: str) -> Check:
    question = f"Can tracing start and stop {SNAPS} times during {what}, with the same kernels each time?"
    return Check(f"correctness/snaps-{mode}", question, functools.partial(snaps, mode), 90, ("torch",))


def _framework(package: str, title: str) -> Check:
    run = functools.partial(other_framework, f"{package}_loop.py")
    question = f"Is a {title} loop captured, with the same results?"
    return Check(f"correctness/{package}", question, run, 60, (package,), runs_simulated=False)


FIRST = [
    Check("correctness/doctor", "Does tracegraph doctor capture its kernels?", doctor),
    Check("correctness/demo", "Are the demo's kernels under their ranges?", demo),
    Check(
        "correctness/streams",
        "Are kernels of known length on two streams, and their memcpys, captured as they ran?",
        functools.partial(two_branches, "streams", [], 2),
    ),
    Check(
        "correctness/graph",
        "Is a two-branch graph that was made long before tracing began captured, and on which streams?",
        functools.partial(two_branches, "graph", ["--update", 50], 0),
    ),
    _pytorch("eager", "eager training"),
    _pytorch("graphed", "training in a CUDA graph, after five warm-up steps,"),
    _pytorch("ddp", "DDP on one rank"),
    _snaps("graphed", "training in a CUDA graph"),
    _snaps("eager", "eager training"),
]
LATER = [
    _pytorch("compiled", "compiled training", 120, ("triton",)),
    _pytorch("triton", "training with a Triton kernel", 60, ("triton",)),
    _framework("jax", "JAX"),
    _framework("cupy", "CuPy"),
]
