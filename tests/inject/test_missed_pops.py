"""A push without its pop does not stop the count. A step lasts 104 us, and its inner range adds 1 or 2."""

import pytest

from support import tool
from support.processes import JOB
from support.script import PLAIN, US, Script


def leaky(steps, missed, name=lambda number: "step"):
    script = Script()
    for number in range(1, steps + 1):
        with script.range(name(number)):
            script.add("push", name="work").launch()
            if number not in missed:
                script.add("pop")
        script.wait(100 * US)
    return script


def missed_pops(summary):
    return tool.by("code", summary["gaps"]).get("missed_pops", {}).get("count", 0)


@pytest.mark.parametrize("missed", [{2}, {4}, {5}, {8}, set(range(2, 12))])
@pytest.mark.parametrize(
    "name", [lambda number: "step", lambda number: f"iteration {number}"], ids=["plain", "counted"]
)
def test_the_next_marker_ends_the_one_that_is_left_open(missed, name, flavour, tmp_path):
    folder = leaky(12, missed, name).play(tmp_path, flavour).folder
    summary = tool.summary(folder)
    assert (summary["updates"]["count"], missed_pops(summary)) == (12, len(missed))
    assert (summary["totals"]["spans"], summary["totals"]["kernels"]) == (2, 1)
    assert [row["host_ns"] for row in tool.query(folder, "updates")][:5] == [104 * US] * 5


def test_stop_after_still_comes(tmp_path):
    folder = leaky(30, {8}).add("resume").add("sleep", ms=60_000).play(tmp_path, stop_after=20).folder
    assert tool.records(folder)[-1]["reason"] == "stop_after" and tool.summary(folder)["updates"]["count"] == 20


def test_in_the_first_update_it_takes_9_more_to_tell_a_leak_from_nesting(tmp_path):
    summary = tool.summary(leaky(50, {1}).play(tmp_path).folder)
    assert (summary["updates"]["count"], missed_pops(summary), summary["totals"]["spans"]) == (50 - 8, 1, 2)


def test_a_program_that_nests_its_marker_is_believed(tmp_path):
    script = Script()
    summary = tool.summary(script.steps(8, lambda number: script.steps(number)).play(tmp_path).folder)
    assert (summary["updates"]["count"], missed_pops(summary), summary["totals"]["spans"]) == (8, 0, 6)


@pytest.mark.parametrize("nests_in", [4, 5])
def test_nesting_that_begins_later_is_mistaken_once_and_then_put_right(nests_in, tmp_path):
    script = Script()
    script.steps(20, lambda number: script.steps(3) if number == nests_in else script.wait(500 * US))
    summary = tool.summary(script.play(tmp_path).folder)
    assert summary["totals"]["host_ns"] == 602 * US and not {"missed_pops", "not_typical"} & tool.gap_codes(summary)


def test_an_evaluation_may_have_steps_of_its_own(tmp_path):
    script = Script()

    def body(number):
        with script.range("eval" if number == 7 else "train"):
            script.steps(50 if number == 7 else 0)

    summary = tool.summary(script.steps(9, body).play(tmp_path).folder)
    assert (summary["updates"]["count"], missed_pops(summary)) == (9, 0)


def test_a_thread_that_ends_inside_the_marker(tmp_path):
    PLAIN.run([JOB, "loses-thread", 8], tmp_path)
    summary = tool.summary(tmp_path)
    assert (summary["updates"]["count"], missed_pops(summary)) == (8, 1)
