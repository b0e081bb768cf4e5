"""Which steps are captured, and what is logged of the rest. A plain step lasts 104 us: 4 in its range, 100 after."""

import pytest

from support import tool
from support.script import MS, US, Script


def updates(played):
    return [(row["number"], row["state"], row["host_ns"]) for row in tool.query(played.folder, "updates")]


def test_the_default_is_update_5_and_every_update_is_logged(flavour, tmp_path):
    played = Script().steps(6).add("await_idle").wait(US).steps(3).play(tmp_path, flavour)
    states = ["warmup", "clean", "clean", "armed", "captured", "after", "clean", "clean", "partial"]
    assert [state for _, state, _ in updates(played)] == states
    assert [time for _, _, time in updates(played)][:8] == [104 * US] * 5 + [105 * US] + [104 * US] * 2
    summary = tool.summary(played.folder)
    assert (summary["updates"]["sample"]["count"], summary["updates"]["capture_slowdown_percent"]) == (4, 0)
    assert (summary["provenance"]["warmup_updates"], summary["provenance"]["gpus"]) == (4, ["Stand-in GPU"])


def test_range_leaves_out_what_lies_between_and_between_counts_it(flavour, tmp_path):
    script = Script()
    for _ in range(4):
        script.steps(1, name="work").launch("between")
    totals = {
        mode: tool.summary(script.play(tmp_path / mode, flavour, update=2, **{mode: "work"}).folder)["totals"]
        for mode in ("range", "between")
    }
    assert (totals["range"]["host_ns"], totals["range"]["kernels"]) == (4 * US, 1)
    assert (totals["between"]["host_ns"], totals["between"]["kernels"]) == (106 * US, 2)


def test_several_updates_in_a_row(flavour, tmp_path):
    played = Script().steps(8).play(tmp_path, flavour, update=3, updates=3)
    assert [number for number, state, _ in updates(played) if state == "captured"] == [3, 4, 5]
    assert tool.summary(played.folder, "--update", 3, "--updates", 3)["totals"]["kernels"] == 3
    assert "steps 3 to 5 are recorded in full" in tool.error("summary", played.folder, "--update", 2)["message"]


def test_after_starts_the_count_later(flavour, tmp_path):
    script = Script()
    played = script.steps(9, lambda number: script.launch(f"k{number}")).play(tmp_path, flavour, after=0.0003, update=2)
    assert [row["name"] for row in tool.query(played.folder, "kernels")] == ["k5"]  # Step 4 is the first after 300 us.
    assert (
        tool.summary(played.folder, "--after", 0.0003, "--update", 2)["totals"] == tool.summary(played.folder)["totals"]
    )
    assert tool.summary(played.folder, "--range", "step", "--update", 2)["totals"]["host_ns"] == 4 * US


def test_between_kernel_needs_no_ranges(flavour, tmp_path):
    script = Script()
    for _ in range(7):
        script.add("enter", name="cudaLaunchKernel_v7000").wait(US)  # The driver's callback comes after the call began.
        script.add("driver_launch", symbol="_Z5embedPf").add("kernel", name="_Z5embedPf", for_=US).add("leave")
        script.wait(US).launch("_Z4gemmPf")
        script.wait(50 * US)
    played = script.play(tmp_path, flavour, between_kernel="embed(float*)")
    assert {row["name"]: row["count"] for row in tool.query(played.folder, "kernels")} == {
        "embed(float*)": 1,
        "gemm(float*)": 1,
    }
    assert updates(played)[4] == (5, "captured", 54 * US)


def test_profiler_api(flavour, tmp_path):
    script = Script()
    script.launch("before")
    script.add("enter", name="cuProfilerStart").add("leave").steps(2).add("enter", name="cuProfilerStop").add("leave")
    script.launch("after")
    played = script.play(tmp_path, flavour, profiler_api=1)
    assert [(row["name"], row["count"]) for row in tool.query(played.folder, "kernels")] == [("kernel", 2)]
    assert updates(played) == [(1, "captured", 208 * US)]


def test_whole_with_a_duration_is_written_while_the_program_runs(flavour, tmp_path):
    script = Script().steps(2).add("await_dump").steps(3).add("kill", signal=9)
    summary = tool.summary(script.play(tmp_path, flavour, status=-9, whole=1, duration=3).folder)
    assert (summary["totals"]["spans"], summary["totals"]["kernels"]) == (2, 2)


def test_the_outermost_conventional_name_wins_even_if_an_inner_one_comes_first(flavour, tmp_path):
    script = Script().steps(1)
    with script.range("epoch 1"):
        for number in range(7):
            with script.range(f"iteration {number}"):
                script.steps(2)
    played = script.play(tmp_path, flavour)
    assert {row["path"]: row["count"] for row in tool.query(played.folder, "spans")} == {
        "iteration": 1,
        "iteration/step": 2,
    }
    assert tool.query(played.folder, "slowest")[0]["text"] == "iteration 4"


def test_a_start_end_range_can_mark_updates_across_threads(flavour, tmp_path):
    script = Script()
    for number in range(6):
        script.add("start", name="request", id=number).launch()
        with script.thread(1):
            script.wait(US).add("end", id=number)
    assert updates(script.play(tmp_path, flavour, range="request"))[4] == (5, "captured", 3 * US)


def test_the_last_update_is_captured_as_partial(flavour, tmp_path):
    summary = tool.summary(Script().steps(5).play(tmp_path, flavour).folder)
    assert (summary["updates"]["state"], summary["totals"]["host_ns"]) == ("partial", 4 * US)
    assert "partial_update" in tool.gap_codes(summary)


def test_a_backlog_is_kept_as_context_and_not_counted_twice(flavour, tmp_path):
    script = Script()  # Kernel N runs from N ms to N+1 ms, far behind the host.
    script.steps(7, lambda number: script.launch(after=number * MS - script.now, for_=MS))
    summary = tool.summary(script.play(tmp_path, flavour).folder)
    assert (summary["totals"]["wall_ns"], summary["totals"]["kernels"], summary["devices"][0]["idle_ns"]) == (MS, 1, 0)


@pytest.mark.parametrize(
    ("name", "steps", "options", "expected"),
    [
        (
            "forward_pass",
            9,
            {},
            ["ranges that repeat: forward_pass (9)", "try: tracegraph run --between forward_pass -- "],
        ),
        ("load data", 3, {"range": "step"}, ['no range named "step"', "--between 'load data' --step 2 -- "]),
        ("step", 3, {}, ['step 5 never came: 3 of "step"', "try: tracegraph run --step 2 -- "]),
        ("step", 9, {"between_kernel": "gemm"}, ["kernels that repeat: kernel (9)", "--between-kernel kernel"]),
        ("step", 9, {"update": "five"}, ['TRACEGRAPH_UPDATE takes a whole number from 1 up, not "five"']),
    ],
)
def test_a_miss_says_what_would_work(name, steps, options, expected, flavour, tmp_path):
    played = Script().steps(steps, name=name).play(tmp_path, flavour, **options)
    assert not played.folder.exists()
    assert all(text in played.stderr for text in expected), played.stderr
