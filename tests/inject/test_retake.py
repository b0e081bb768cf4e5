"""A program can say that its start-up lasts past the default step. The capture is then taken again, later."""

import pytest

from support import tool
from support.script import US, Script


def program(steps, later_at=4, later=8):
    """Step N launches the kernel kN. Step `later_at` says that the first typical one is `later` steps on."""
    script = Script().add("stream", stream=9)

    def body(number):
        script.launch(f"k{number}")
        if number == later_at:
            script.add("start", domain="tracegraph", name=f"later {later} it is tuning", id=0)

    with script.range("epoch"):
        script.steps(steps, body)
    return script


def captured(played):
    summary = tool.summary(played.folder)
    (kernel,) = tool.query(played.folder, "kernels")
    assert kernel["name"] == f"k{summary['updates']['selected']}" and summary["provenance"]["gpus"] == ["Stand-in GPU"]
    assert "no_clean_exit" not in tool.gap_codes(summary) and len(tool.dumps(played.folder)) == 1
    return summary["updates"]["selected"], summary["updates"]["count"], "not_typical" in tool.gap_codes(summary)


def test_the_later_capture_replaces_the_first(flavour, tmp_path):
    played = program(20).play(tmp_path, flavour)
    assert captured(played) == (12, 20, False)
    updates = tool.query(played.folder, "updates")
    assert [row["state"] for row in updates][:12] == ["warmup"] * 10 + ["armed", "captured"]
    assert [row["host_ns"] for row in updates][:19] == [104 * US] * 19
    assert [(span["name"], span.get("cut")) for span in tool.records(played.folder, "span")][-1] == ("epoch", "start")
    assert len(tool.records(played.folder, "stream")) == 1
    assert [name for name, _, _ in played.cupti_calls if "subscribe" in name] == ["subscribe", "unsubscribe"] * 2


@pytest.mark.parametrize("steps", [9, 11, 12])
def test_a_program_that_ends_too_soon_keeps_the_first_with_a_gap(steps, flavour, tmp_path):
    played = program(steps).play(tmp_path, flavour)
    assert captured(played) == (5, steps, True)
    assert "step 5 is not typical: it is tuning" in tool.tracegraph("summary", played.folder).stdout


def test_it_may_say_so_after_the_capture(tmp_path):
    assert captured(program(40, later_at=30, later=0).play(tmp_path)) == (32, 40, False)


def test_a_start_up_that_ends_in_time_changes_nothing(tmp_path):
    played = program(20, later_at=3, later=1).play(tmp_path)
    assert captured(played) == (5, 20, False)
    assert [row["state"] for row in tool.query(played.folder, "updates")][:4] == ["warmup"] * 3 + ["armed"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"update": 5}, (5, 20, True)), ({"stop_after": 11}, (5, 11, True)), ({"stop_after": 12}, (12, 12, False))],
)
def test_the_users_own_choice_stands(options, expected, tmp_path):
    script = program(20)
    if "stop_after" in options:
        script.add("resume").add("sleep", ms=60_000)
    assert captured(script.play(tmp_path, **options)) == expected
