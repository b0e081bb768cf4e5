"""Ten changes that people make, each with our forecast beside the measured time."""

import functools

from harness import Check, Json, Outcome, State, Trial, expect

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


def pair(name: str, trial: Trial) -> Outcome:
    measured = trial.bare(trial.script("torch_pairs.py", name, "before", "after"))
    capture = trial.capture(trial.script("torch_pairs.py", name, "before"), "--torch", "--update", 12)
    summary = capture.summary()
    expect(bool(summary["totals"]["kernels"]), "no kernel was captured")
    flags = PAIRS[name][1]
    answer = trial.ask("whatif", capture.folder, *flags, may_fail=True) if flags else {}
    figures: Json = {
        "before_ns": measured["before"],
        "after_ns": measured["after"],
        "captured_ns": summary["totals"]["wall_ns"],
        "whatif": " ".join(flags) or None,
        "predicted_ns": answer.get("predicted_ns"),
        "error_percent": None,
        "findings": [finding["code"] for finding in summary["findings"]],
    }
    detail = f"measured {measured['before'] / 1e6:.2f} ms before and {measured['after'] / 1e6:.2f} ms after"
    if figures["predicted_ns"] is None:
        why = answer["error"]["message"] if "error" in answer else "whatif cannot express this change"
        return Outcome(State.MEASURED, f"{detail}; no forecast: {why}", figures)
    figures["error_percent"] = round(100 * (figures["predicted_ns"] / measured["after"] - 1), 1)
    forecast = f"forecast {figures['predicted_ns'] / 1e6:.2f} ms ({figures['error_percent']:+.0f}%)"
    return Outcome(State.MEASURED, f"{detail}; {forecast}, by {figures['whatif']}", figures)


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
