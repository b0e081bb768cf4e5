"""`check`: the gate that needs no timings."""

import pytest

from support import recordings, tool
from support.script import MS, US, Script


def play(work, launches=10, sync=False, pause=US, name="forward"):
    script = Script()

    def body(_):
        with script.range(name):
            for _ in range(launches):
                script.wait(pause).launch()
            if sync:
                with script.call("cudaStreamSynchronize_v3020"):
                    script.wait(MS)

    return script.steps(8, body).play(work).folder


@pytest.fixture
def baseline(tmp_path):
    tool.tracegraph("check", play(tmp_path / "first"), "--baseline", tmp_path / "baseline", "--update-baseline")
    return tmp_path / "baseline"


def differences(folder, baseline, status):
    rows = tool.document("check", folder, "--baseline", baseline, status=status)["differences"]
    return [tuple(row.values()) for row in rows]


def test_the_file_is_small_sorted_and_has_no_timings(baseline, tmp_path):
    assert baseline.read_text().splitlines() == [
        "tracegraph/baseline/1",
        "",
        'launches "step/forward" 10',
        'run "device_work" recorded',
        'run "ranks" 1',
        'run "selection" --between step',
        'spans "step" 1',
        'spans "step/forward" 1',
    ]
    assert differences(play(tmp_path / "slow", pause=MS), baseline, 0) == []


def test_a_new_synchronisation_fails_with_a_diff(baseline, tmp_path):
    lines = tool.tracegraph("check", play(tmp_path / "b", 11, sync=True), "--baseline", baseline, status=1).stdout
    assert lines.splitlines()[1:4] == [
        '+ syncs "step/forward" 1   <- new synchronisation',
        '- launches "step/forward" 10',
        '+ launches "step/forward" 11',
    ]


@pytest.mark.parametrize(
    ("setting", "status"),
    [
        ("tolerance launches 20%", 0),
        ("tolerance launches 19%", 1),
        ('tolerance * 2 "step"', 0),
        ('tolerance * 2 "ste"', 1),
        ("tolerance syncs 50%", 1),
        ('ignore "step/for*"', 0),
        ('ignore "forward"', 1),
    ],
)
def test_settings_apply_and_survive_an_update(setting, status, baseline, tmp_path):
    baseline.write_bytes(("\ufeff" + baseline.read_text() + f"# why\n{setting}\n").replace("\n", "\r\n").encode())
    folder = play(tmp_path / "b", 12)
    differences(folder, baseline, status)
    tool.document("check", folder, "--baseline", baseline, "--update-baseline")
    assert baseline.read_text().splitlines()[1:3] == ["# why", setting] and differences(folder, baseline, 0) == []


def test_any_name_reads_back(tmp_path):
    folder = play(tmp_path / "a", name='# "a"\\ \n\x1b[1m é')
    tool.tracegraph("check", folder, "--baseline", tmp_path / "b", "--update-baseline")
    assert differences(folder, tmp_path / "b", 0) == [] and "\x1b" not in (tmp_path / "b").read_text()


@pytest.mark.parametrize(
    "line",
    ["<<<<<<< HEAD", "spans step 1", 'spans "x" many', 'spans "step" 2', "tolerance launch 5%", "tolerance * -1"],
)
def test_a_bad_line_is_named_and_the_file_is_kept(line, baseline, tmp_path):
    baseline.write_text(text := baseline.read_text() + line)
    error = tool.error("check", tmp_path / "first" / "out", "--baseline", baseline, "--update-baseline")
    assert (error["code"], error["line"], baseline.read_text()) == ("bad_baseline", 9, text)


def test_counts_of_a_real_recording_are_nsights(tmp_path):
    name = "mlp-manual-nvtx"
    tool.tracegraph("check", recordings.export(name), "--whole", "--baseline", tmp_path / "b", "--update-baseline")
    lines = [line.split() for line in (tmp_path / "b").read_text().splitlines()[2:]]
    kernels = sum(int(row["Instances"]) for row in recordings.report(name, "cuda_gpu_kern_sum"))
    assert sum(int(line[-1]) for line in lines if line[0] == "launches") == kernels
