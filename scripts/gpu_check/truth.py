"""Ten changes that people make, each with our forecast beside the measured time."""

import functools

from harness import Capture, Check, Json, Outcome, State, Trial, expect

# The change, as torch_pairs.py names it, and what a user would ask `whatif` about it today.
PAIRS: dict[str, tuple[str, list[str]]] = {
    "loader-workers": ("adding data-loader workers", ["--fix", "host_stall"]),
    "pinned-memory": ("pinning the batches", ["--fix", "pageable_copies"]),
    "item": ("dropping .item()", ["--fix", "sync_drain"]),
    "cuda-graphs": ("a CUDA graph", ["--fix", "launch_bound"]),
    "bf16": ("bf16 autocast", ["--scale", "gemm=0.5"]),
    "tf32": ("TF32", ["--scale", "gemm=0.5"]),
    "sdpa": ("scaled_dot_product_attention", ["--scale", "SoftMax=0", "--scale", "softmax=0"]),
    "fused-optimizer": ("a fused optimizer", ["--scale", "optimizer=0"]),
    "streams": ("uploading on a second stream", []),
    "compile": ("torch.compile", ["--fix", "fusable_chains"]),
}
_NEED_REAL_KERNELS = ("sdpa", "compile")


def forecast(trial: Trial, capture: Capture, summary: Json, flags: list[str]) -> tuple[int, str]:
    wall_ns = summary["totals"]["wall_ns"]
    if not flags:  # whatif cannot move a memcpy.
        return wall_ns - summary["devices"][0]["exposed_copy_ns"], "the summary's exposed memcpy time"
    answer = trial.ask("whatif", capture.folder, *flags, may_fail=True)
    if answer.get("error", {}).get("code") == "unknown_finding":
        return wall_ns, f"the lack of a {flags[-1]} finding"
    expect(answer.get("predicted_ns") is not None, f"whatif has no forecast: {answer.get('error') or answer['gaps']}")
    return answer["predicted_ns"], f"whatif {' '.join(flags)}"


def pair(name: str, trial: Trial) -> Outcome:
    measured = trial.bare(trial.script("torch_pairs.py", name, "before", "after"))
    capture = trial.capture(trial.script("torch_pairs.py", name, "before"), "--torch", "--update", 12)
    summary = capture.summary()
    expect(bool(summary["totals"]["kernels"]), "no kernel was captured")
    predicted, method = forecast(trial, capture, summary, PAIRS[name][1])
    figures: Json = {
        "before_ns": measured["before"],
        "after_ns": measured["after"],
        "captured_ns": summary["totals"]["wall_ns"],
        "predicted_ns": predicted,
        "method": method,
        "error_percent": round(100 * (predicted / measured["after"] - 1), 1),
        "findings": [finding["code"] for finding in summary["findings"]],
    }
    detail = f"measured {measured['before'] / 1e6:.2f} ms before and {measured['after'] / 1e6:.2f} ms after"
    detail += f"; forecast {predicted / 1e6:.2f} ms ({figures['error_percent']:+.0f}%), by {method}"
    return Outcome(State.MEASURED, detail, figures)


CHECKS = [
    Check(
        f"truth/{name}",
        f"How near is the forecast for {change}?",
        functools.partial(pair, name),
        seconds=90 if name == "compile" else 45,
        packages=("torch", "triton") if name == "compile" else ("torch",),
        runs_simulated=name not in _NEED_REAL_KERNELS,
    )
    for name, (change, _) in PAIRS.items()
]
