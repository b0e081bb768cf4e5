"""Runs the benchmarks, leaves their JSON in build/bench, and prints each figure beside its baseline."""

import argparse
from collections.abc import Callable

import analysis
import capture
import ranks
import shapes
import steps
import viewer


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("--no-peers", action="store_true", help="only those that need no other tool, and little time")
    parser.add_argument("names", nargs="*", metavar="NAME", help="which to run (default: all)")
    arguments = parser.parse_args()
    benchmarks: dict[str, Callable[[], None]] = {
        "reading": analysis.report_reading,
        "ranges": lambda: capture.report_ranges(with_peers=not arguments.no_peers),
        "buffers": capture.report_buffers,
        "million": capture.report_million,
        "sampler": capture.report_sampler,
        "torch": capture.report_torch,
        "peers": analysis.report_peers,
        "scaling": analysis.report_scaling,
        "ranks": ranks.report,
        "steps": steps.report,
        "shapes": shapes.report,
        "whole-run": analysis.report_whole_run,
        "second-question": analysis.report_second_question,
        "viewer": viewer.report,
    }
    if not benchmarks.keys() >= set(arguments.names):
        parser.error(f"the benchmarks are {', '.join(benchmarks)}")
    for name in arguments.names or (["reading", "ranges", "buffers"] if arguments.no_peers else benchmarks):
        benchmarks[name]()


if __name__ == "__main__":
    main()
