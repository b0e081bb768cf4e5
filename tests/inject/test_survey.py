"""A program with no ranges is recorded for a short while, and its steps are found in that."""

from support import tool
from support.script import MS, US, Script


def loop(script, turns, pause=100 * US):
    for _ in range(turns):
        script.launch("stencil")
        script.wait(20 * US).launch("halo")
        script.wait(pause - 24 * US)
    return script


def test_a_plain_loop_gets_its_steps(tmp_path):
    summary = tool.summary(loop(Script(), 40).play(tmp_path).folder)
    assert (summary["updates"]["basis"], summary["totals"]["wall_ns"], summary["totals"]["kernels"]) == (
        "repeating_launches",
        100 * US,
        2,
    )


def test_the_recording_is_bounded(tmp_path):
    played = loop(Script(), 400, pause=100 * MS).play(tmp_path)
    assert 200 < len(tool.records(played.folder, "kernel")) < 320  # A hundred launches, and then ten seconds.
    assert tool.summary(played.folder)["totals"]["wall_ns"] == 100 * MS


def test_steps_that_come_later_replace_it(tmp_path):
    for name, turns in (("during", 20), ("after", 400)):
        played = loop(Script(), turns, pause=100 * MS).steps(8).play(tmp_path / name)
        summary = tool.summary(played.folder)
        assert (summary["updates"]["marker"], summary["updates"]["selected"], summary["totals"]["kernels"]) == (
            "step",
            5,
            1,
        )


def test_too_few_steps_leave_no_dump_of_the_start_up(tmp_path):
    played = loop(Script(), 400, pause=100 * MS).steps(2).play(tmp_path)
    assert not tool.dumps(played.folder) and "step 5 never came" in played.stderr


def test_a_program_with_ranges_of_its_own_is_not_surveyed(tmp_path):
    script = Script()
    with script.range("load"):
        loop(script, 20)
    assert not tool.dumps(script.play(tmp_path).folder)


def test_ranges_that_come_after_it_show_that_it_was_the_start_up(tmp_path):
    played = loop(Script(), 400, pause=100 * MS).steps(8, name="fwd_bwd").play(tmp_path)
    assert not tool.dumps(played.folder) and "--between fwd_bwd" in played.stderr


def test_a_helpers_dump_does_not_displace_the_trainers(tmp_path):
    helper = loop(Script(), 40).play(tmp_path / "helper").folder
    trainer = Script().steps(8).play(tmp_path / "trainer").folder
    tool.dumps(helper)[0].rename(trainer / "a.tracegraph.jsonl")
    summary = tool.summary(trainer)
    assert (summary["updates"]["marker"], summary["provenance"]["processes"]) == ("step", 1)


def test_streams_that_are_made_after_it_are_known(tmp_path):
    played = loop(Script(), 20).steps(1).add("stream", stream=9).steps(7).play(tmp_path)
    assert 9 in [record["stream"] for record in tool.records(played.folder, "stream")]
