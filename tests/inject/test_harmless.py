"""Whatever happens to the capture, the program goes on; whatever happens to the program, its dump is honest."""

import os
import subprocess

import pytest

from support import tool
from support.processes import JOB
from support.script import PLAIN, Script


def test_the_demo_computes_the_same(tmp_path):
    assert PLAIN.run([tool.DEMO, "8"], tmp_path).stdout == tool.execute([tool.DEMO, "8"]).stdout
    assert tool.dumps(tmp_path)


def test_threads_that_come_go_and_outlive_main(flavour, tmp_path):
    flavour.run([flavour.program("stress"), 200, 300], tmp_path)
    assert tool.summary(tmp_path)["updates"]["count"] == 200
    assert tool.query(tmp_path, "spans", "--select", "distinct name 299")[0]["count"] == 1


def test_our_thread_does_not_keep_a_process_alive(tmp_path):
    PLAIN.run([PLAIN.program("stress"), 20, 1, "pthread_exit"], tmp_path)
    assert tool.records(tmp_path)[-1] == {"kind": "end", "reason": "exit"}


def test_ranges_past_the_cap_are_counted(flavour, tmp_path):
    flavour.run([flavour.program("stress"), 3, 50_000], tmp_path, update=2, max_memory="1M")
    summary = tool.summary(tmp_path)
    assert summary["health"]["valid"] and 0 < summary["totals"]["spans"] < (1 << 20) / 32
    assert summary["totals"]["spans"] + tool.by("code", summary["gaps"])["dropped_ranges"]["count"] >= 100_001


def test_registered_strings_stay_within_the_cap_and_still_mark_updates(tmp_path):
    def peak_bytes(steps):
        return (
            int(
                PLAIN.run(
                    [JOB, "registers-strings", steps], tmp_path / str(steps), update=steps, max_memory="16M"
                ).stdout
            )
            << 10
        )

    assert peak_bytes(200) - peak_bytes(1) < 16 << 20  # Two million strings.
    summary = tool.summary(tmp_path / "200")
    assert summary["updates"]["count"] == 200 and "dropped_names" in tool.gap_codes(summary)


def test_a_hang_while_switching_off_comes_after_the_dump_and_does_not_block_exit(flavour, tmp_path):
    summary = tool.summary(Script(hang_on_disable=10).steps(8).play(tmp_path, flavour).folder)
    assert (summary["totals"]["kernels"], summary["updates"]["count"], tool.gap_codes(summary)) == (
        1,
        8,
        {"no_allocations"},
    )


def test_without_cupti_there_is_one_message_and_a_gap(flavour, tmp_path):
    played = Script().steps(6).play(tmp_path, flavour, cupti=tmp_path / "absent.so")
    assert played.stderr.count("cannot load CUPTI") == 1
    assert tool.gap_codes(tool.summary(played.folder)) == {"cupti_not_found"}


def test_without_cuda_there_is_one_message_and_a_gap(flavour, tmp_path):
    result = flavour.run([flavour.program("modules")], tmp_path)
    assert result.stderr.count("NVTX ranges only") == 1
    summary = tool.summary(tmp_path)
    assert tool.gap_codes(summary) == {"cuda_not_initialized" if tool.has_gpu() else "no_driver"}
    assert (summary["totals"]["kernels"], summary["totals"]["peak_bytes"], summary["devices"]) == (None, None, [])


def test_an_unwritable_folder_is_reported(flavour, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write a dump" in flavour.run([flavour.program("modules")], tmp_path / "file" / "out").stderr


@pytest.mark.parametrize(("limit", "message"), [(200, "cannot write a dump"), (50_000, "cannot add step times")])
def test_a_full_disk_is_reported_and_leaves_nothing_that_passes_for_whole(limit, message, tmp_path):
    script = Script().add("limit_files", bytes=limit).steps(6)
    if limit > 200:
        script.add("await_dump").steps(2000, lambda _: None)
    played = script.play(tmp_path, env={"STANDIN_LOG": None})
    assert message in played.stderr
    if limit > 200:
        assert "torn_tail" in tool.gap_codes(tool.summary(played.folder))
    else:
        assert not list(played.folder.iterdir())


def test_a_closed_standard_error_does_not_kill_the_program(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    variables = {"NVTX_INJECTION64_PATH": tool.LIBRARY, "TRACEGRAPH_UPDATE": "wrong"}
    tool.execute(
        [PLAIN.program("modules")],
        env=variables,
        capture_output=False,
        stderr=writer,
        stdout=subprocess.DEVNULL,
        cwd=tmp_path,
    )
    os.close(writer)


def test_a_kill_loses_no_sealed_capture(flavour, tmp_path):
    played = Script().steps(7).add("await_dump").add("kill", signal=9).play(tmp_path, flavour, status=-9)
    summary = tool.summary(played.folder)
    assert summary["totals"]["kernels"] == 1 and "no_clean_exit" in tool.gap_codes(summary)


def test_a_kill_before_the_seal_leaves_no_dump(flavour, tmp_path):
    script = Script(hang_on_flush=1).steps(7).add("sleep", ms=100).add("kill", signal=9)
    assert not tool.dumps(script.play(tmp_path, flavour, status=-9).folder)


@pytest.mark.parametrize(
    "launcher",
    [
        {"RANK": 3, "WORLD_SIZE": 8, "SLURM_PROCID": 0, "SLURM_NTASKS": 2},
        {"SLURM_PROCID": 3, "SLURM_NTASKS": 8},
        {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 8},
        {"PMI_RANK": 3, "PMI_SIZE": 8},
    ],
)
def test_provenance_has_the_rank_and_not_the_environment(launcher, tmp_path):
    PLAIN.run(
        [PLAIN.program("modules"), "a b"], tmp_path, launcher | {"SECRET": "hunter2"}, tags=r"phase=train,note=a\,b"
    )
    provenance = tool.summary(tmp_path)["provenance"]
    assert (provenance["rank"], provenance["world_size"], provenance["phase"]) == (3, 8, "train")
    assert provenance["tags"] == {"phase": "train", "note": "a,b"} and provenance["command"].endswith("modules 'a b'")
    assert provenance["host"] == os.uname().nodename and 0 < provenance["cores"] <= len(os.sched_getaffinity(0))
    assert "hunter2" not in tool.dumps(tmp_path)[0].read_text()
