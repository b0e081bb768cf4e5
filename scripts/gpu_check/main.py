"""Qualifies tracegraph on this machine's GPU, and writes report.json, report.md and dumps.tar into OUTPUT_DIR."""

import argparse
import fnmatch
import signal
import sys
import tempfile
import time
from pathlib import Path

import correctness
import cost
import questions
import truth
from harness import Check, Machine, Outcome, State, run_check
from report_files import Report

HERE = Path(__file__).resolve().parent
NO_GPU = 3
# Time to end a check that hangs, and to write the report.
RESERVE_SECONDS = 20


def all_checks() -> list[Check]:
    """The most valuable first, since the last may find no time left."""
    return [
        *correctness.FIRST,
        *questions.QUICK,
        *correctness.LATER,
        *cost.CHECKS,
        *truth.CHECKS,
        *questions.SLOW,
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("output", metavar="OUTPUT_DIR", type=Path, nargs="?")
    parser.add_argument("--list", action="store_true", help="name the checks, in their order")
    parser.add_argument("--only", metavar="PATTERN", action="append", help="run only these, as in 'cost/*'")
    parser.add_argument("--minutes", type=float, default=8, help="end within this time (default 8)")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has PyTorch (default this one)")
    parser.add_argument("--programs", type=Path, default=HERE / "bin", help="the folder of the compiled CUDA programs")
    arguments = parser.parse_args()
    if arguments.output is None and not arguments.list:
        parser.error("name the folder for the report")
    for pattern in arguments.only or []:
        if not fnmatch.filter([check.name for check in all_checks()], pattern):
            parser.error(f"no check is named {pattern!r}; --list names them")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    patterns = arguments.only or ["*"]
    checks = [check for check in all_checks() if any(fnmatch.fnmatch(check.name, each) for each in patterns)]
    if arguments.list:
        print("\n".join(f"{check.name:34}{check.question}" for check in checks))
        return 0
    seconds = arguments.minutes * 60
    deadline = time.monotonic() + seconds - min(RESERVE_SECONDS, seconds / 10)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Unwinding ends the check's processes.
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        machine = Machine(HERE.parent / "tracegraph", arguments.programs.resolve(), arguments.python, Path(scratch))
        try:
            report = Report(arguments.output, machine, checks)
        except OSError as error:
            print(f"gpu-check: cannot write to {arguments.output}: {error.strerror}", file=sys.stderr)
            return 2
        if machine.gpu is None:
            report.finish(f"There is no usable GPU here, so nothing was checked: {machine.no_gpu}")
            print(f"gpu-check: {report.verdict}", file=sys.stderr)
            return NO_GPU
        print(f"{'SIMULATED: ' if machine.simulated else ''}{machine.gpu}", flush=True)
        for check in checks:
            report.begin(check)
            outcome: Outcome = run_check(check, machine, deadline)
            report.add(check, outcome)
            print(f"{outcome.state.value:12}{check.name:34}{outcome.detail.splitlines()[0]}", flush=True)
        report.finish()
    print(f"{report.verdict} See {arguments.output / 'report.md'}")
    return 1 if report.count(State.FAILED) or report.count(State.SKIPPED) == len(checks) else 0


if __name__ == "__main__":
    sys.exit(main())
