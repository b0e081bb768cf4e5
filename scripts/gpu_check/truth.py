"""Ten changes that people make, each with our forecast beside the measured time."""

import functools

from harness import Check, Json, Outcome, State, Trial, expect

# The change, as torch_pairs.py names it, and as `whatif --try` does.
PAIRS = {
    "loader-workers": ("adding data-loader workers", "prefetch"),
    "pinned-memory": ("pinning the batches", "pinned-memory"),
    "item": ("dropping .item()", "no-syncs"),
    "cuda-graphs": ("a CUDA graph", "cuda-graphs"),
    "bf16": ("bf16 autocast", "bf16"),
    "tf32": ("TF32", "tf32"),
    "sdpa": ("scaled_dot_product_attention", "flash-attention"),
    "fused-optimizer": ("a fused optimizer", "fused-optimizer"),
    "streams": ("uploading on a second stream", "streams"),
    "compile": ("torch.compile", "compile"),
}
_NEED_REAL_KERNELS = ("sdpa", "compile")


def pair(name: str, trial: Trial) -> Outcome:
    measured = trial.bare(trial.script("torch_pairs.py", name, "before", "after"))
    capture = trial.capture(trial.script("torch_pairs.py", name, "before"), "--torch", "--update", 12)
    summary = capture.summary()
    expect(bool(summary["totals"]["kernels"]), "no kernel was captured")
    answer = trial.ask("whatif", capture.folder, "--try", PAIRS[name][1], may_fail=True)
    if any(gap["code"] == "unknown_tensor_cores" for gap in answer.get("gaps", [])):
        return Outcome(State.SKIPPED, "the speed of this GPU's tensor cores is not known, so there is no forecast")
    expect(answer.get("predicted_ns") is not None, f"whatif has no forecast: {answer.get('error') or answer['gaps']}")
    low, predicted, high = (answer[f"predicted{end}_ns"] for end in ("_low", "", "_high"))
    method = f"whatif --try {PAIRS[name][1]}"
    figures: Json = {
        "before_ns": measured["before"],
        "after_ns": measured["after"],
        "captured_ns": summary["totals"]["wall_ns"],
        "predicted_ns": predicted,
        "predicted_low_ns": low,
        "predicted_high_ns": high,
        "in_range": low <= measured["after"] <= high,
        "method": method,
        "error_percent": round(100 * (predicted / measured["after"] - 1), 1),
        "findings": [finding["code"] for finding in summary["findings"]],
    }
    detail = f"measured {measured['before'] / 1e6:.2f} ms before and {measured['after'] / 1e6:.2f} ms after"
    detail += f"; forecast {predicted / 1e6:.2f} ms ({figures['error_percent']:+.0f}%), by {method}"
    detail += f"; {'inside' if figures['in_range'] else 'outside'} its range of {low / 1e6:.2f} to {high / 1e6:.2f} ms"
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
