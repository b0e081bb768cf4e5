"""Every command and flag of release cc147c2 is still offered."""

import re

import pytest

from support import tool

SELECTION = "range between between-kernel profiler-api whole duration update updates after"
READING = f"{SELECTION} nsight-dir checkpoint rank pin max-ranks threads salvage max-depth max-record max-input"
CAPTURE = f"{SELECTION} output force tag format torch module ranks stop-after max-memory device-wait cupti finalize job"
COMPARING = "tolerance allow-different"
RELEASED = {
    "ab": f"{CAPTURE} {COMPARING} runs limit fail-on-regression",
    "check": f"{READING} format output baseline update-baseline limit",
    "compare": f"{READING} {COMPARING} format output limit fail-on-regression",
    "digest": f"{READING} format output",
    "doctor": "format output",
    "export": f"{READING} format output to select weight",
    "query": f"{READING} format output kind select sort limit offset",
    "report": f"{READING} {COMPARING} format output json markdown bundle baseline",
    "run": f"{CAPTURE} repeat",
    "schema": "format output",
    "summary": f"{READING} format output",
    "verify": "format output",
    "view": f"{READING} {COMPARING} format output open baseline max-events",
    "whatif": f"{READING} format output scale fix",
}


@pytest.mark.parametrize("command", RELEASED)
def test_a_command_keeps_its_flags(command):
    declared = re.findall(r"^ {1,12}(-[\w-]+(?:, *-[\w-]+)*)", tool.tracegraph(command, "--help").stdout, re.M)
    assert not set(RELEASED[command].split()) - set(re.findall(r"--([a-z-]+)", " ".join(declared)))
