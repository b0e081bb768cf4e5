"""Eighteen ways in which CUPTI tools have failed in public. docs/cupti.md lists them under the same numbers."""

import shutil
import sys

import pytest

from support import tool
from support.script import LAUNCH, MS, PLAIN, US, Script

KERNELS = 10  # CUPTI's number for the kind.


def kernels(played):
    return {
        row["name"]: (row["count"], row["total_ns"], row["untimed"]) for row in tool.query(played.folder, "kernels")
    }


def one_step(body, **settings):
    """Step 2 of 3 runs `body(script)`."""
    script = Script(**settings)
    return script.steps(3, lambda number: body(script) if number == 2 else script.launch("other"))


def test_01_a_kernel_with_an_absurd_time_is_kept_flagged_and_left_out_of_totals(flavour, tmp_path):
    def body(script):
        script.launch("sound")
        script.launch("absurd", raw_start=10**14, raw_end=10**14 + 5)

    played = one_step(body).play(tmp_path, flavour, update=2)
    assert kernels(played) == {"sound": (1, 10 * US, 0), "absurd": (0, 0, 1)}
    assert [row.get("untimed") for row in tool.records(played.folder, "kernel")] == [None, "implausible"]
    assert "untimed_work" in tool.gap_codes(tool.summary(played.folder))


def test_02_a_kernel_stamped_before_its_launch_keeps_its_span(flavour, tmp_path):
    def body(script):
        with script.range("inner"):
            script.launch(after=-10 * US, for_=3 * US)

    played = one_step(body).play(tmp_path, flavour, update=2)
    assert tool.by("path", tool.query(played.folder, "spans"))["step/inner"]["kernel_ns"] == 3 * US
    assert "device_clock_shifted" in tool.gap_codes(tool.summary(played.folder))


@pytest.mark.parametrize("build", ["12.6", "asan", "tsan"])
def test_03_at_the_cap_cupti_still_gets_buffers_and_the_loss_is_counted(build, tmp_path):
    def body(script):
        for _ in range(20_000):
            script.launch(for_=US)

    where = {"version": build} if build == "12.6" else {"flavour": type(PLAIN)(build)}
    played = one_step(body).play(tmp_path, **where, update=2, max_memory="2M", device_wait=1)
    dropped = tool.by("code", tool.summary(played.folder)["gaps"])["dropped_device_records"]["count"]
    kept = len(tool.records(played.folder, "kernel")) + len(tool.records(played.folder, "call"))
    assert 0 < kept < 40_000 <= kept + dropped
    assert kept * 40 < 2 << 20  # No record is smaller.


def test_04_a_lagging_gpu_is_waited_for_while_another_thread_launches(flavour, tmp_path):
    script = one_step(lambda script: script.launch("late", after=200 * MS)).add("resume")
    with script.thread(1):
        for _ in range(40):
            script.add("enter", name=LAUNCH).add("kernel", name="noise", stream=9, for_=30 * MS).add("leave").add(
                "sleep", ms=10
            )
    played = script.play(tmp_path, flavour, update=2)
    assert kernels(played) == {"late": (1, 10 * US, 0)}
    assert tool.summary(played.folder)["totals"]["wall_ns"] == 200 * MS + 11 * US


def test_04_a_kernel_that_never_ends_costs_only_the_deadline(flavour, tmp_path):
    def body(script):
        script.launch("done")
        script.launch("endless", for_=10**15)

    played = one_step(body).play(tmp_path, flavour, update=2, device_wait=0.3)
    assert kernels(played) == {"done": (1, 10 * US, 0), "endless": (0, 0, 1)}
    assert {"device_wait_timeout", "untimed_work"} <= tool.gap_codes(tool.summary(played.folder))


def test_05_zero_and_reversed_times_are_untimed_and_kinds_are_off_before_arming(flavour, tmp_path):
    script = Script()

    def body(number):
        script.launch("zero", raw_start=0, raw_end=0)
        script.launch("reversed", for_=-US)
        if number == 3:
            script.add("count_buffers")

    played = script.steps(6, body).play(tmp_path, flavour)
    assert kernels(played) == {"zero": (0, 0, 1), "reversed": (0, 0, 1)}
    calls = [call[:2] for call in played.cupti_calls]
    assert calls.index(("buffers_out", 1)) < calls.index(("enable", KERNELS))


def test_06_four_buffers_are_out_at_once_and_return_in_reverse(flavour, tmp_path):
    def body(script):
        script.launch("thread0")
        for number in (1, 2, 3):
            with script.thread(number):
                script.launch(f"thread{number}")
        script.add("count_buffers")

    played = one_step(body).play(tmp_path, flavour, update=2)
    assert ("buffers_out", 4, "main") in played.cupti_calls
    assert kernels(played) == {f"thread{number}": (1, 10 * US, 0) for number in range(4)}


def test_07_no_deadlock_with_a_cupti_that_calls_back_under_its_lock(flavour, tmp_path):
    script = Script()

    def body(number):
        if number == 5:
            script.add("set", name="dropped", value=7)
        for thread in range(50):  # Buffers are requested and returned on several threads while the drain polls.
            with script.thread(thread % 3):
                script.launch(for_=US)
                script.add("close_buffers").add("return_buffers")

    summary = tool.summary(script.steps(12, body).play(tmp_path, flavour).folder)
    assert summary["totals"]["kernels"] == 50
    assert tool.by("code", summary["gaps"])["cupti_dropped_records"]["count"] == 7


@pytest.mark.parametrize("then_exec", [None, 1])
def test_08_a_forked_child_leaves_cupti_and_the_dump_alone(then_exec, flavour, tmp_path):
    # The stand-in aborts in a child, and the player if its child fails. The child has none of the parent's threads,
    # so to the leak checker all that they hold looks lost.
    played = one_step(lambda script: script.add("fork", exec=then_exec).launch()).play(
        tmp_path, flavour, env={"ASAN_OPTIONS": "detect_leaks=0"}, update=2
    )
    assert len(tool.dumps(played.folder)) == 1
    assert tool.summary(played.folder)["totals"]["spans"] == 1
    assert kernels(played) == {"kernel": (1, 10 * US, 0)}


@pytest.mark.parametrize("finalize", [0, 1])
def test_09_everything_is_off_afterwards_and_finalize_is_opt_in(finalize, flavour, tmp_path):
    script = Script().steps(6).add("await_idle")
    script.steps(3, lambda _: script.does("cuLaunchKernel", "kernel", name="later")).add("count_buffers")
    played = script.play(tmp_path, flavour, finalize=finalize)
    arguments = lambda function: {argument for name, argument, _ in played.cupti_calls if name == function}  # noqa: E731
    assert arguments("disable") == arguments("enable")
    assert arguments("buffers_out") == {0}
    assert (bool(arguments("finalize")), bool(arguments("unsubscribe"))) == (bool(finalize), not finalize)
    assert {thread for name, _, thread in played.cupti_calls if name in ("disable", "flush")} == {"other"}
    assert len(tool.records(played.folder, "span")) == 1


def test_10_one_graph_launch_owns_all_its_nodes(flavour, tmp_path):
    def body(script):
        for _ in range(2):
            with script.range("replay"), script.call("cuGraphLaunch"):
                for node in range(31):
                    script.add(
                        "kernel" if node < 24 else "copy", name="node", graph=2, node=node, after=node * US, for_=US
                    )
                    if node == 15:
                        script.add("close_buffers")

    replay = tool.by("name", tool.query(one_step(body).play(tmp_path, flavour, update=2).folder, "spans"))["replay"]
    assert (replay["count"], replay["kernels"], replay["copies"], replay["device_ns"]) == (2, 48, 14, 62 * US)


def test_11_launches_of_a_helper_thread_go_under_the_open_range(flavour, tmp_path):
    def body(script):
        with script.range("backward"), script.thread(1):
            script.launch()

    backward = tool.by("name", tool.query(one_step(body).play(tmp_path, flavour, update=2).folder, "spans"))["backward"]
    assert (backward["kernels"], backward["inferred_kernels"]) == (1, 1)


def test_12_the_cupti_that_is_loaded_wins_over_another_of_its_name(tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    shutil.copy(PLAIN.standin("12.9"), elsewhere)
    played = Script().steps(6).play(tmp_path, version="12.1", env={"LD_LIBRARY_PATH": elsewhere})
    (header,) = tool.records(played.folder, "header")
    assert (header["cupti_path"], header["cupti_version"]) == (str(PLAIN.standin("12.1")), 18)
    assert kernels(played) == {"kernel": (1, 10 * US, 0)}  # Although 12.1 lacks the optional functions.
    assert "cupti" not in tool.execute(["readelf", "--dynamic", tool.LIBRARY]).stdout


def test_13_neither_cupti_nor_the_library_is_ever_unloaded(tmp_path):
    program = f"""
import _ctypes, ctypes
library = ctypes.CDLL({str(tool.LIBRARY)!r})
library.InitializeInjection()
_ctypes.dlclose(library._handle)
maps = open("/proc/self/maps").read()
assert "libtracegraph_inject.so" in maps and "plain/cupti-13.0" in maps
"""
    PLAIN.run([sys.executable, "-c", program], tmp_path, cupti=PLAIN.standin())
    assert "dlclose" not in tool.execute(["nm", "--dynamic", tool.LIBRARY]).stdout


def test_14_launches_into_a_graph_capture_do_not_stall_the_wait(flavour, tmp_path):
    def body(script):
        script.launch("real")
        script.add("enter", name="cudaStreamBeginCapture_v10000").add("leave").wait(US).add("enter", name=LAUNCH).add(
            "leave"
        )

    played = one_step(body).play(
        tmp_path, flavour, update=2, device_wait=1000
    )  # Waiting it out would time the test out.
    assert tool.gap_codes(tool.summary(played.folder)) == {"no_allocations"}
    assert not [
        word for word in tool.LIBRARY.read_bytes().split(b"\0") if word.startswith(b"cu") and b"Synchronize" in word
    ]


def test_15_another_subscriber_gives_one_message_and_a_dump_of_ranges(flavour, tmp_path):
    played = Script(subscribe_result=39).steps(6).add("exit", status=7).play(tmp_path, flavour, status=7)
    assert played.stderr.count("another profiler") == 1
    summary = tool.summary(played.folder)
    assert (tool.gap_codes(summary), summary["totals"]["spans"], summary["totals"]["kernels"]) == (
        {"cupti_busy"},
        1,
        None,
    )
    assert [name for name, _, _ in played.cupti_calls] == ["subscribe"]


@pytest.mark.parametrize("version", ["12.1", "12.9", "13.0"])
def test_16_the_real_cupti_without_a_driver_leaves_the_program_alone(version, tmp_path):
    if tool.has_gpu():
        pytest.skip("needs a machine without a driver")
    (real,) = tool.DEPS.glob(f"cupti-{version}/nvidia/*/lib/libcupti.so.{version[:2]}")
    script = Script(init=False).add("init").steps(6, lambda _: None).add("exit", status=7)
    played = script.play(tmp_path, status=7, cupti=real)
    assert played.stderr.count("did not start") == 1
    summary = tool.summary(played.folder)
    assert (summary["health"]["valid"], tool.gap_codes(summary)) == (True, {"cupti_failed"})


@pytest.mark.parametrize("refuse", [0, 1])
def test_17_calls_meet_their_thread_whichever_ids_cupti_gives(refuse, flavour, tmp_path):
    played = Script(refuse_thread_id_type=refuse).steps(6).play(tmp_path, flavour)
    assert {row["tid"] for row in tool.records(played.folder, "call")} == {
        tool.records(played.folder, "header")[0]["pid"]
    }
    (step,) = tool.query(played.folder, "spans")
    assert (step["kernels"], step["inferred_kernels"]) == (1, 0)


def test_18_a_range_before_cuda_starts_silences_nvtx_and_the_user_is_told(flavour, tmp_path):
    script = Script(init=False)
    with script.range("load data"):
        pass
    played = script.init().steps(6).play(tmp_path, flavour, env={"NVTX_INJECTION64_PATH": None})
    assert not tool.dumps(played.folder)
    assert "no NVTX range arrived" in played.stderr and "used NVTX before CUDA started" in played.stderr
