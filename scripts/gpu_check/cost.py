"""What tracegraph adds to a step in each of its states, beside no profiler and beside torch.profiler."""

import functools
import statistics
from collections.abc import Callable

from harness import Check, Json, Outcome, State, Trial, Words, expect

ROUNDS = 3  # Each is one run without us and one with, in turns.
CAPTURED_FROM = 100
CAPTURED = 5
SETTLED_FROM = 20  # Clocks and caches have warmed up by then.

IDLE_GOAL_PERCENT = 1
CAPTURED_GOAL_SHARE = 0.5  # Of what torch.profiler adds.


def _one_round(trial: Trial, bare_command: Words, command: Words, flags: Words, first: bool) -> dict[str, float]:
    def bare() -> dict[str, float]:
        printed = trial.bare(bare_command)
        steps = printed["step_ns"]
        times = {"bare": steps[SETTLED_FROM : CAPTURED_FROM - 2], "bare_later": steps[CAPTURED_FROM + CAPTURED :]}
        if "profiled_step_ns" in printed:
            times["torch_profiler"] = printed["profiled_step_ns"]
        return {state: statistics.median(each) for state, each in times.items()}

    def ours() -> dict[str, float]:
        capture = trial.capture(command, *flags, "--update", CAPTURED_FROM, "--updates", CAPTURED, keep=first)
        expect(bool(capture.summary()["totals"]["kernels"]), "no kernel was captured")
        times: dict[str, list[int]] = {}
        for row in capture.query("updates")[SETTLED_FROM:]:
            clean = "dormant" if row["number"] < CAPTURED_FROM else "afterwards"
            times.setdefault(clean if row["state"] == "clean" else row["state"], []).append(row["host_ns"])
        expect("afterwards" in times, "the dump was still being written when the program ended")
        return {state: statistics.median(times[state]) for state in ("dormant", "armed", "captured", "afterwards")}

    order: list[Callable[[], dict[str, float]]] = [bare, ours] if first else [ours, bare]
    return order[0]() | order[1]()


def _added_percent(step_ns: dict[str, float]) -> dict[str, float]:
    return {
        state: 100 * (time / step_ns["bare_later" if state == "afterwards" else "bare"] - 1)
        for state, time in step_ns.items()
        if not state.startswith("bare")
    }


def _goals_met(added: dict[str, float]) -> dict[str, bool]:
    goals = {state: added[state] < IDLE_GOAL_PERCENT for state in ("dormant", "afterwards")}
    if "torch_profiler" in added:
        goals["captured"] = added["captured"] <= CAPTURED_GOAL_SHARE * max(added["torch_profiler"], 0)
    return goals


def _measure(trial: Trial, bare_command: Words, command: Words, flags: Words) -> Outcome:
    rounds = [_one_round(trial, bare_command, command, flags, first=number % 2 == 0) for number in range(ROUNDS)]
    step_ns = {state: statistics.median(each[state] for each in rounds) for state in rounds[0]}
    added = {state: round(percent, 2) for state, percent in _added_percent(step_ns).items()}
    noise = round(100 * (max(each["bare"] for each in rounds) / min(each["bare"] for each in rounds) - 1), 2)
    verdicts = [_goals_met(_added_percent(each)) for each in rounds]
    # None where the rounds disagree.
    goals = {state: met if all(each[state] == met for each in verdicts) else None for state, met in verdicts[0].items()}
    figures: Json = {"rounds_step_ns": rounds, "added_percent": added, "noise_percent": noise, "goals_met": goals}
    detail = ", ".join(f"{state.replace('_', '.')} {percent:+.1f}%" for state, percent in added.items())
    detail = f"a step takes {step_ns['bare'] / 1e6:.2f} ms; {detail}; runs without us differ by {noise:.1f}%"
    for title, verdict in (("Over the goal", False), ("On both sides of the goal", None)):
        if states := [state for state, met in goals.items() if met is verdict]:
            detail += f". {title}: {', '.join(states)}"
    if False in goals.values():
        return Outcome(State.MISSED, detail, figures)
    return Outcome(State.UNRESOLVED if None in goals.values() else State.PASSED, detail, figures)


def pytorch(model: str, trial: Trial) -> Outcome:
    command = trial.script("torch_cost.py", model)
    return _measure(trial, [*command, "--profile"], command, ["--torch"])


def tiny_kernels(scenario: str, trial: Trial) -> Outcome:
    return _measure(trial, trial.scenario(scenario), trial.scenario(scenario), [])


CHECKS = [
    *(
        Check(
            f"cost/{model}",
            f"What do we add to a {title} PyTorch step?",
            functools.partial(pytorch, model),
            90,
            ("torch",),
        )
        for model, title in (("launch-bound", "launch-bound"), ("gpu-bound", "GPU-bound"))
    ),
    *(
        Check(
            f"cost/{scenario}",
            f"What do we add to 1,000 tiny kernels, {how}?",
            functools.partial(tiny_kernels, scenario),
            60,
        )
        for scenario, how in (("tiny-kernels", "launched one by one"), ("tiny-kernels-graph", "as one graph"))
    ),
]
