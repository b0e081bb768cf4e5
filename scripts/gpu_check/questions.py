"""What the library assumes of CUPTI and the driver, and only a GPU can confirm."""

import concurrent.futures
import shutil
import time

from correctness import SPINS_NS, expect_sound
from harness import Check, Json, Outcome, Skip, State, Trial, expect

SECOND_NS = 1_000_000_000
STRESS_RUNS = 200
STRESS_SECONDS = 25
CUPTI_12_8, CUPTI_13_0, CUPTI_13_3 = 26, 130000, 130300


def hardware_records(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("streams"))
    counts = {kind: len(list(capture.records(kind))) for kind in ("device", "context", "stream")}
    detail = ", ".join(f"{count} of {kind}s" for kind, count in counts.items())
    return Outcome(State.PASSED if all(counts.values()) else State.FAILED, f"the dump has records: {detail}", counts)


def clock(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("streams"), keep=False)
    gaps = {code: text for code, text in capture.gaps().items() if "clock" in code or code.startswith("implausible")}
    name = next(capture.records("header"))["clock"]
    detail = "; ".join([f"CUPTI uses the {name} clock", *gaps.values()])
    ordinary = gaps.keys() <= {"device_clock_shifted", "device_clock_skew"}
    return Outcome(State.PASSED if ordinary else State.FAILED, detail, {"clock": name, "gaps": gaps})


def plain_flush(trial: Trial) -> Outcome:
    began = time.monotonic()
    capture = trial.capture(trial.scenario("threads"), "--device-wait", 10)
    seconds, gaps = round(time.monotonic() - began, 1), capture.gaps()
    lost = [gaps[code] for code in ("cupti_conflict", "device_wait_timeout", "launch_without_work") if code in gaps]
    threads = len({call["tid"] for call in capture.records("call")})
    expect(not lost, "; ".join(lost))
    expect(seconds < 10, f"the run took {seconds} s, so the flush waited for its deadline")
    detail = f"the records of {threads} threads came back, and the whole run took {seconds} s"
    return Outcome(State.PASSED, detail, {"seconds": seconds, "threads": threads})


def arming_waits(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("arm-behind-kernel"))
    step_ns = capture.printed["step_ns"][3]
    detail = f"the step that arms behind a 2 s kernel took {step_ns / 1e6:.1f} ms"
    return Outcome(State.MEASURED, f"{'yes' if step_ns > SECOND_NS else 'no'}: {detail}", {"armed_step_ns": step_ns})


def arming_in_capture(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("arm-in-capture"))
    bare = trial.bare(trial.scenario("arm-in-capture"))
    expect(capture.printed["checksum"] == bare["checksum"], "the graph computed something else")
    return Outcome(State.PASSED, "the stream capture ended well, and its graph computed the same")


def drain_at_exit(trial: Trial) -> Outcome:
    totals = trial.capture(trial.scenario("exit-early")).summary()["totals"]
    detail = f"a 1 s kernel in flight at exit was captured as {(totals['kernel_ns'] or 0) / SECOND_NS:.3f} s"
    whole = totals["kernels"] == 1 and abs(totals["kernel_ns"] - SECOND_NS) < SECOND_NS / 100
    return Outcome(State.PASSED if whole else State.FAILED, detail, {"kernel_ns": totals["kernel_ns"]})


def busy_drain(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("never-idle"))
    after = [row["host_ns"] for row in capture.query("updates") if row["state"] == "after"]
    figures = expect_sound(capture) | {"after_updates": len(after), "drain_ns": sum(after)}
    return Outcome(State.MEASURED, f"{len(after)} of the 295 later steps, {sum(after) / 1e6:.0f} ms", figures)


def kernel_names(trial: Trial) -> Outcome:
    updates = trial.capture(trial.program("tracegraph-demo", 10), "--between-kernel", "gate").query("updates")
    expect(len(updates) == 20, f"{len(updates)} launches were named, of the 20 in 10 steps")
    return Outcome(State.PASSED, "--between-kernel counted all 20 launches")


def triton_names(trial: Trial) -> Outcome:
    capture = trial.capture(trial.script("torch_training.py", "triton"), "--between-kernel", "add_one")
    count, steps = len(capture.query("updates")), capture.printed["steps"]
    expect(count == steps, f"{count} launches were named, of {steps}")
    return Outcome(State.PASSED, f"--between-kernel counted all {count} launches")


def graph_events(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("graph"), keep=False)
    launches = {kernel["correlation"] for kernel in capture.records("kernel")}
    shared = sum(event.get("correlation") in launches for event in capture.records("event_record"))
    return Outcome(State.MEASURED, f"{shared} event records have the id of a graph launch", {"event_records": shared})


def buffer_requests(trial: Trial) -> Outcome:
    capture = trial.capture(trial.scenario("tiny-kernels"), "--updates", 20, "--stop-after", 30, keep=False)
    times = [
        each["end_ns"] - each["start_ns"] for each in capture.records("overhead") if each["type"] == "buffer_request"
    ]
    detail = f"{len(times)} requests in 20,000 launches; the longest took {max(times, default=0) / 1e3:.0f} us"
    return Outcome(State.MEASURED, detail if times else "CUPTI reported none", {"request_ns": times})


def graph_allocations(trial: Trial) -> Outcome:
    count = len(list(trial.capture(trial.scenario("graph-allocation")).records("alloc")))
    return Outcome(State.MEASURED, f"{count} records for a graph's one allocation", {"allocations": count})


def expandable_segments(trial: Trial) -> Outcome:
    command = trial.script("torch_training.py", "eager")
    capture = trial.capture(command, "--torch", "--update", 1, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    calls = sum(row["count"] for row in capture.query("api") if row["name"] == "cuMemCreate")
    records = sum(each["memory"] == "device" for each in capture.records("alloc"))
    detail = f"{calls} calls of cuMemCreate, and {records} records of device allocations"
    return Outcome(State.MEASURED, detail, {"calls": calls, "allocations": records})


def infinities(trial: Trial) -> Outcome:
    bare = trial.bare(trial.script("torch_training.py", "masked"))
    capture = trial.capture(trial.script("torch_training.py", "masked"), "--torch", keep=False)
    added, mask = capture.printed["peak_bytes"] - bare["peak_bytes"], bare["mask_bytes"]
    detail = f"probing a {mask >> 20} MiB tensor with infinities raised the peak by {added >> 20} MiB"
    return Outcome(State.PASSED if added < mask else State.FAILED, detail, {"added_bytes": added, "tensor_bytes": mask})


def hidden_gpus(trial: Trial) -> Outcome:
    smi = shutil.which("nvidia-smi")
    gpus = [line for line in trial.execute([smi, "-L"]).stdout.splitlines() if line.startswith("GPU ")] if smi else []
    if len(gpus) < 2 or "CUDA_VISIBLE_DEVICES" in trial.machine.env:
        raise Skip("it needs two GPUs, with CUDA_VISIBLE_DEVICES unset")
    uuid = gpus[-1].rpartition("UUID: ")[2].rstrip(")")
    capture = trial.capture(trial.scenario("streams"), CUDA_VISIBLE_DEVICES=uuid)
    devices = {each["device"]: each["uuid"] for each in capture.records("device")}
    used = sorted({kernel["device"] for kernel in capture.records("kernel")})
    detail = f"with only {uuid} visible, kernels ran on device {used}, and the dump describes {devices}"
    right = [devices.get(number) for number in used] == [uuid]
    return Outcome(State.PASSED if right else State.FAILED, detail, {"devices": devices, "used": used})


def each_cupti(trial: Trial) -> Outcome:
    """The streams scenario also shows whether the timed events of 12.8 and 12.9 keep two streams from overlapping."""
    results: dict[str, Json] = {}
    for path in [trial.machine.cupti_for_programs] if trial.machine.simulated else trial.machine.cuptis:
        summary = trial.capture(trial.scenario("streams"), keep=False, TRACEGRAPH_CUPTI=path).summary()
        results[path] = {
            "version": summary["provenance"]["cupti_version"] or 0,
            "kernels": summary["totals"]["kernels"],
            "overlaps": any(device["busy_ns"] < sum(SPINS_NS) for device in summary["devices"]),
            "gaps": [gap["message"] for gap in summary["gaps"] if gap["code"].startswith("cupti")],
        }
    if not results:
        raise Skip("no libcupti was found in the toolkit or in Python's packages")
    versions = [each["version"] for each in results.values()]
    absent = ["13.3 or later"] * all(version < CUPTI_13_3 for version in versions)
    absent += ["12.8 or 12.9"] * all(not CUPTI_12_8 <= version < CUPTI_13_0 for version in versions)
    bad = [f"{path}: {each}" for path, each in results.items() if each["kernels"] != 3 or not each["overlaps"]]
    detail = f"{len(results) - len(bad)} of {len(results)} work, with both streams overlapping (versions {versions})"
    detail += f"; not installed, and so not settled: {', '.join(absent)}" if absent else ""
    return Outcome(State.FAILED if bad else State.PASSED, "\n".join([detail, *bad]), results)


def threads_stress(trial: Trial) -> Outcome:
    until = time.monotonic() + min(STRESS_SECONDS, trial.seconds_left() / 2)

    def once(_: int) -> bool:
        if time.monotonic() > until:
            return False
        trial.capture(trial.scenario("threads"), keep=False, MALLOC_PERTURB_="165")
        return True

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        runs = sum(pool.map(once, range(STRESS_RUNS)))
    return Outcome(
        State.PASSED, f"{runs} runs ended well, of the {STRESS_RUNS} that there may be time for", {"runs": runs}
    )


QUICK = [
    Check("cupti/hardware-records", "Are device, context and stream records delivered?", hardware_records),
    Check("cupti/clock", "Does CUPTI keep one clock, and does the GPU's agree with it?", clock),
    Check("cupti/plain-flush", "Does a plain flush return every thread's buffer?", plain_flush),
    Check("cupti/arming-waits", "Does switching tracing on wait for the GPU?", arming_waits),
    Check("cupti/arming-in-capture", "Does a stream capture survive tracing being switched on?", arming_in_capture),
    Check("cupti/drain-at-exit", "Is work that is in flight at exit captured?", drain_at_exit),
    Check("cupti/busy-drain", "How long does the dump take when the GPU's queue is never empty?", busy_drain),
    Check("cupti/kernel-names", "Does the driver's callback name the runtime's kernels?", kernel_names),
    Check("cupti/versions", "Does each installed CUPTI start, and let two streams overlap?", each_cupti, 60),
]
SLOW = [
    Check("cupti/graph-events", "Do a graph's event nodes share its launch's id?", graph_events),
    Check("cupti/buffer-requests", "How long does a request for a buffer hold up a launch?", buffer_requests),
    Check("cupti/graph-allocations", "Are a graph's allocations reported?", graph_allocations, runs_simulated=False),
    Check("cupti/hidden-gpus", "Is the right GPU described when others are hidden?", hidden_gpus, runs_simulated=False),
    Check("cupti/threads-stress", "Is it safe to flush and stop tracing beside launching threads?", threads_stress, 60),
    Check("cupti/expandable-segments", "Is cuMemCreate reported?", expandable_segments, 45, ("torch",), False),
    Check(
        "cupti/triton-names", "Does that callback name Triton's kernels?", triton_names, 45, ("torch", "triton"), False
    ),
    Check("probing/infinities", "Does probing a masked tensor need little memory?", infinities, 45, ("torch",)),
]
