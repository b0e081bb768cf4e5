import json
import re
import shlex
import sys

import pytest

from support import processes, tool


def run(folder, *words, **options):
    return tool.tracegraph("run", "-o", folder, *words, **options)


def test_the_program_keeps_standard_output_and_the_summary_goes_to_standard_error(tmp_path):
    result = tool.tracegraph("run", "--tag", "note=a,b", "--tag", "lr=1", "--", tool.DEMO, 8, cwd=tmp_path)
    assert result.stdout == tool.execute([tool.DEMO, 8]).stdout
    assert "step 5 of 8" in result.stderr and "step/backward/hidden_layer" in result.stderr
    (folder,) = tmp_path.iterdir()
    assert tool.summary(folder)["provenance"]["tags"] == {"note": "a,b", "lr": "1", "phase": "train"}


def test_the_programs_words_arrive_untouched(tmp_path):
    words = ["[a,b]", "--update", "", "-o", "--", "x y"]
    result = run(
        tmp_path, "--", sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *words, status=3
    )
    assert json.loads(result.stdout) == words


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        (f"{tool.DEMO} 7; exit 9", 9, "step 5 of 7"),
        ("exit 0", 3, "made no NVTX call"),
        ("exit 4", 4, "failed first, with status 4"),
        ("kill -SEGV $$", -11, "nothing was captured"),
    ],
)
def test_exit_status(script, status, message, tmp_path):
    assert message in run(tmp_path, "--", "sh", "-c", script, status=status).stderr


def test_a_program_that_does_not_exist(tmp_path):
    assert "No such file" in tool.tracegraph("run", "--", "no-such-program", status=127, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_the_suggested_command_works(tmp_path):
    message = run(tmp_path / "first", "--range", "stpe", "--", tool.DEMO, 4, status=3).stderr
    suggested = shlex.split(re.search("try: tracegraph (.*)", message)[1])
    assert "step 3 of 4" in tool.tracegraph(*suggested, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--range", "a", "--whole"],
        ["--update", "0"],
        ["--duration", "1"],
        ["--tag", "bare"],
        ["--update", "9", "--stop-after", "3"],
        ["--bogus"],
    ],
)
def test_wrong_usage_starts_nothing(flags, tmp_path):
    run(tmp_path / "out", *flags, "--", "touch", tmp_path / "ran", status=2)
    assert not list(tmp_path.iterdir())


def test_another_jobs_dumps_are_replaced_only_by_force_and_only_by_a_capture(tmp_path):
    run(tmp_path, "--", tool.DEMO, 6)
    first = tool.dumps(tmp_path)
    assert "--force" in run(tmp_path, "--", tool.DEMO, 6, status=2).stderr
    run(tmp_path, "--force", "--", "true", status=3)
    assert tool.dumps(tmp_path) == first
    run(tmp_path, "--force", "--", tool.DEMO, 7)
    assert tool.summary(tmp_path)["updates"]["count"] == 7


def test_launchers_of_one_job_share_a_folder(tmp_path):
    def launch(rank, **options):
        env = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank, "SLURM_NTASKS": 3}
        run(tmp_path, "--ranks", "0,2", "--", tool.DEMO, 6, env=env, **options)

    for rank in range(3):
        launch(rank)
    launch(2, status=2)
    assert {row["rank"] for row in tool.query(tmp_path, "updates")} == {0, 2}
    assert "missing_ranks" in tool.gap_codes(tool.summary(tmp_path))
    assert tool.summary(tmp_path, "--rank", 2)["provenance"]["rank"] == 2


def test_a_program_that_detaches(tmp_path):
    message = run("out", "--", processes.JOB, "detaches", 8, cwd=tmp_path, status=3).stderr
    assert "the program detached, and job (pid " in message and "a dump may appear in out later" in message
    (tmp_path / "go").touch()
    processes.until(lambda: tool.dumps(tmp_path / "out"))


def test_a_run_inside_a_run(tmp_path):
    message = run("outer", "--", tool.COMMAND, "run", "-o", "inner", "--", tool.DEMO, 6, cwd=tmp_path, status=3).stderr
    assert "a nested tracegraph run took over the program, and captures into inner" in message
    assert "--torch" not in message.split("error:")[1] and tool.dumps(tmp_path / "inner")


def test_a_folder_that_is_moved_after_the_capture(tmp_path):
    message = run("out", "--", "sh", "-c", f"{tool.DEMO} 6; mv out moved", cwd=tmp_path, status=3).stderr
    assert re.search(r"the dump \S+/out/\S+ was written, but is gone", message)


def test_a_folder_that_cannot_be_written_by_then(tmp_path):
    message = run("out", "--", "sh", "-c", f"rmdir out; touch out; {tool.DEMO} 6", cwd=tmp_path, status=3).stderr
    assert re.search(r"nothing was captured: cannot write a dump to \S+/out: ", message)
