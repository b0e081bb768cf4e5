"""Nsight Systems' exports and reports, judged by Nsight's own reports of the same recordings."""

import gzip
import os
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
import zstandard

from support import recordings, tool
from support.script import PLAIN, Script

COPY_NAMES = {
    "[CUDA memcpy Host-to-Device]": "host_to_device",
    "[CUDA memcpy Device-to-Host]": "device_to_host",
    "[CUDA memcpy Device-to-Device]": "device_to_device",
    "[CUDA memcpy Peer-to-Peer]": "peer_to_peer",
    "[CUDA memset]": None,
}


def totals(source, kind, key="name"):
    return tool.tally(tool.query(source, kind, "--whole"), lambda row: row[key], "count", "total_ns")


def reports_only(name, work, pattern="*.csv*"):
    for file in recordings.path(f"nsight/{name}").glob(pattern):
        (work / file.name).symlink_to(file)
    return work


def variant(name):
    return recordings.path(f"nsight/variants/{name}")


@pytest.mark.parametrize("route", ["sqlite", "all reports", "summary reports"])
@pytest.mark.parametrize("name", recordings.NSIGHT)
def test_kernel_api_and_copy_totals_equal_the_three_summaries(name, route, tmp_path):
    source = recordings.export(name)
    if route != "sqlite":
        source = reports_only(name, tmp_path, "*.csv*" if route == "all reports" else "*_sum.csv*")

    def theirs(report, count, key):
        return tool.tally(recordings.report(name, report), key, count, "Total Time (ns)")

    assert totals(source, "kernels") == theirs("cuda_gpu_kern_sum", "Instances", lambda row: row["Name"])
    assert totals(source, "api") == theirs("cuda_api_sum", "Num Calls", lambda row: row["Name"])
    assert totals(source, "copies", "direction") == theirs(
        "cuda_gpu_mem_time_sum", "Count", lambda row: COPY_NAMES[row["Operation"]]
    )


@pytest.mark.parametrize("route", ["sqlite", "all reports"])
@pytest.mark.parametrize("name", recordings.NSIGHT)
def test_the_same_thread_projection_equals_nsights_row_for_row(name, route, tmp_path):
    source = recordings.export(name) if route == "sqlite" else reports_only(name, tmp_path)
    fields = ["tid", "start_ns", "duration_ns", "projected_start_ns", "projected_ns", "thread_launches"]
    columns = [
        "TID",
        "Orig Start (ns)",
        "Orig Duration (ns)",
        "Projected Start (ns)",
        "Projected Duration (ns)",
        "NumGPUOps",
    ]
    ours = Counter(
        (f"{row['domain'] or ''}:{row['text']}", *(row[field] for field in fields))
        for row in tool.query(source, "slowest", "--whole")
        if row["thread_launches"]
    )
    theirs = Counter(
        (row["Name"], *(int(row[column]) for column in columns))
        for row in recordings.report(name, "nvtx_gpu_proj_trace")
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "rounding_ns"),
    [
        ("nsys2023", 0),
        ("nsys2026", 0),
        ("nsys2023/mfc_gpukerngbsum.csv", 0),
        ("nsys2023/mfc_gpukernsum.csv", 0),
        ("nsys2023/mfc_gputrace.csv", 0),
        ("cuda_gpu_kern_sum.tsv", 0),
        ("de_DE_column.txt", 0),
        ("fr_FR_column.txt", 0),
        ("table.txt", 0),
        ("de_DE_cuda_gpu_trace.csv", 0),
        ("usec_cuda_gpu_trace.csv", 0),
        ("stdout_four_reports.csv", 0),
        ("de_DE_msec_cuda_gpu_kern_sum.csv", 50),
        ("sec_cuda_gpu_kern_sum.csv", 50_000),
    ],
)
def test_variants_agree_within_their_rounding(name, rounding_ns):
    expected = tool.tally(
        recordings.rows(variant("nsys2026/mfc_cuda_gpu_kern_sum.csv")),
        lambda row: row["Name"],
        "Instances",
        "Total Time (ns)",
    )
    assert totals(variant(name), "kernels") == {
        kernel: (count, pytest.approx(time, abs=rounding_ns)) for kernel, (count, time) in expected.items()
    }
    gaps = tool.gap_codes(tool.summary(variant(name), "--whole"))
    assert ("precision_lost" in gaps) == (rounding_ns > 0) and "bad_rows" not in gaps


def test_range_reports_agree_across_versions_and_units():
    expected = tool.tally(
        recordings.rows(variant("nsys2023/mfc_nvtxsum.csv")), lambda row: row["Range"], "Instances", "Total Time (ns)"
    )
    assert (
        totals(variant("nsys2023/mfc_nvtxsum.csv"), "spans")
        == totals(variant("nsys2023/mfc_nvtxpptrace.csv"), "spans")
        == expected
    )
    projected = totals(variant("nsys2026/mfc_nvtx_gpu_proj_trace.csv"), "spans")
    assert (
        projected == totals(variant("nsys2023/mfc_nvtxgpuproj.csv"), "spans") and projected.items() <= expected.items()
    )
    assert totals(variant("msec_nvtx_gpu_proj_trace.csv"), "spans") == {
        name: (count, pytest.approx(time, abs=50 * count)) for name, (count, time) in projected.items()
    }


def test_undoubled_quotes_line_breaks_and_domains():
    edge = variant("edge_nvtx_pushpop_trace.csv")
    assert [row["path"] for row in tool.query(edge, "tree", "--whole")] == [
        "outer",
        'outer/comma, "quote"\nnewline',
        "outer/dom:in:dom",
        "outer/dom:in:dom/under_dom",
        "outer/worker",
        "last",
        "unclosed",
    ]
    assert "implausible_times" in tool.gap_codes(tool.summary(edge))


def test_every_file_in_the_wild_is_read_whole():
    for file in recordings.path("nsight/wild").iterdir():
        summary = tool.summary(file, "--whole")
        assert "bad_rows" not in tool.gap_codes(summary), file
        assert any(summary["totals"][count] for count in ("spans", "calls", "kernels", "copies")), file
    stats = recordings.path("nsight/wild/duoan__fsdp_profile_nsys_stats.txt")
    assert "poll" not in totals(stats, "api") and totals(stats, "api")["cudaLaunchKernel"] == (10002, 96_527_654)
    assert tool.error("summary", recordings.path("nsight/wild"))["code"] == "ambiguous_input"


def test_summaries_alone_invent_no_timeline(tmp_path):
    summary = tool.summary(reports_only("mlp-manual-nvtx", tmp_path, "*_sum.csv"))
    assert (summary["totals"]["wall_ns"], summary["devices"], summary["totals"]["kernels"]) == (None, [], 3219)
    assert tool.gap_codes(summary) == {"no_timeline"} and summary["spans"][0]["self_ns"] is None
    assert tool.error("export", tmp_path, "--to", "chrome")["code"] == "no_timeline"


def test_small_sizes_are_recovered_from_the_throughput(tmp_path):
    def fills(source):
        return tool.by("kind", tool.query(source, "copies", "--whole"))["fill"]["bytes"]

    assert fills(reports_only("mlp-manual-nvtx", tmp_path)) == fills(recordings.export("mlp-manual-nvtx"))


def test_graph_work_is_busy_time_and_its_absence_from_reports_is_a_gap(tmp_path):
    summary = tool.summary(recordings.export("torch-cudagraph"), "--whole")
    assert summary["devices"][0]["busy_ns"] == 7_811_219_965 and summary["totals"]["graph_ns"] > 7_811_000_000
    for pattern in ("*.csv", "*_sum.csv"):
        work = tmp_path / pattern[1:]
        work.mkdir()
        assert "graph_work_missing" in tool.gap_codes(tool.summary(reports_only("torch-cudagraph", work, pattern)))


def test_emit_nvtx_ranges_group_by_operator():
    rows = tool.query(recordings.export("gpt-emit-nvtx"), "spans", "--whole")
    assert sum(row["count"] for row in rows) == 13_916 and len(rows) < 600
    assert not [row for row in rows if " = " in row["name"]]


@pytest.mark.parametrize("route", ["sqlite", "all reports"])
def test_two_processes_with_the_same_correlation_ids_stay_apart(route, tmp_path):
    database = recordings.database("ddp-nccl-2rank", tmp_path)
    (tmp_path / "reports").mkdir()
    source = tmp_path / "export.sqlite" if route == "sqlite" else reports_only("ddp-nccl-2rank", tmp_path / "reports")
    by_process = (
        "SELECT (globalPid >> 24) & 0xFFFFFF, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1"
    )
    for rank, expected in enumerate(database.execute(by_process)):
        summary = tool.summary(source, "--whole", "--rank", rank)
        assert (summary["provenance"]["pid"], summary["totals"]["kernels"], summary["totals"]["kernel_ns"]) == tuple(
            expected
        )
        assert not tool.gap_codes(summary) & {"work_without_launch", "launch_without_work", "device_clock_skew"}


@pytest.mark.parametrize(
    ("name", "marker", "count"),
    [
        ("mnist-before", "Batch", 59),
        ("mnist-after", "Batch", 59),
        ("mlp-manual-nvtx", "forward_pass", 5),
        ("gpt-emit-nvtx", None, 1),  # One step, in which only layers repeat.
        ("jacobi-2gpu", "jacobi_kernel", 1000),  # The first of its two loops.
        ("torch-cudagraph", "multi_tensor_apply_kernel", 10),
    ],
)
def test_updates_are_found_with_no_flags(name, marker, count):
    updates = tool.summary(recordings.export(name))["updates"]
    assert (updates["marker"], updates["count"]) == (marker, count)


@pytest.mark.parametrize("name", ["ddp-nccl-2rank", "gpt-emit-nvtx", "trt-multistream"])
def test_no_operator_or_library_range_becomes_the_update(name):
    marker = tool.summary(recordings.export(name))["updates"]["marker"] or ""
    assert not any(part in marker for part in ("::", "nccl", "TensorRT", "myelin", "Backward"))


CLEAN = """Time (%),Total Time (ns),Instances,Avg (ns),Min (ns),Max (ns),Name
60.0,1234567,1200,1028.8,9,2000,"f<a, b>"
40.0,800,1,800.0,800,800,g
"""
KERNELS = {"f<a, b>": (1200, 1_234_567), "g": (1, 800)}


@pytest.mark.parametrize(
    "content",
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.rstrip().encode(),
        f"```\n# A comment\n{CLEAN.replace('60.0', '#DIV/0!')}```\n".encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", ",,\n,,,,,,,,\n").encode(),
        b"Title,,,\nsep=,\n" + CLEAN.replace("1234567,1200", '"1,234,567","1,200"').encode(),
        b"Time (%);Total Time (ns);Instances;Name\n60,0;1.234.567;1.200;f<a, b>\n40,0;800;1;g\n",
        b"Name\tInstances\tTotal Time (us)\nf<a, b>\t1200\t1234,567\ng\t1\t0,8\n",
        b" Time(%)  Total Time (ns)  Instances  Average  Name\n -------  ---------------  ---------  -------  ----\n"
        b"    60.0        1,234,567      1,200  1,028.8  f<a, b>\n    40.0              800          1    800.0  g\n",
        gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
        zstandard.compress(CLEAN.encode()),
    ],
    ids=range(12),
)
def test_files_as_people_have_them(content, tmp_path):
    (tmp_path / "report").write_bytes(content)
    assert totals(tmp_path / "report", "kernels") == KERNELS
    with (tmp_path / "report").open() as file:
        assert tool.gap_codes(tool.summary("-", stdin=file)) == {"no_timeline"}


def test_a_bad_row_costs_that_row_and_a_cut_names_its_byte(tmp_path):
    path = tmp_path / "report.csv"
    path.write_text(CLEAN.replace("40.0,", '1.0,5,1,5,5,5,"open quote\n1.0,many,1,1,1,1,h\n40.0,'))
    assert totals(path, "kernels") == KERNELS
    assert tool.by("code", tool.summary(path)["gaps"])["bad_rows"]["count"] == 2
    path.write_text(CLEAN + "1.0,77")
    assert f"byte {len(CLEAN) + 6}" in tool.error("summary", path)["message"]
    assert tool.summary(path, "--salvage")["totals"]["kernels"] == 1201
    path.write_text("")
    assert "empty_report" in tool.gap_codes(tool.summary(path))
    for name in ("empty.nsys-rep", "empty.sqlite", "empty.json.gz", "empty.db", "empty.gz"):
        (tmp_path / name).touch()
        assert tool.error("summary", tmp_path / name)["code"] == "empty_input"
    path.write_text("city,people\nOslo,700000\n")
    assert tool.error("summary", path)["code"] == "unknown_format"


def test_an_export_is_left_untouched_and_a_strange_one_points_to_the_reports(tmp_path):
    database = recordings.database("mlp-manual-nvtx", tmp_path)
    path = tmp_path / "export.sqlite"
    before = path.read_bytes()
    tool.summary(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]

    (tmp_path / "cut").write_bytes(before[: len(before) // 2])
    assert f"byte {len(before) // 2}" in tool.error("summary", tmp_path / "cut")["message"]
    database.execute("ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME COLUMN start TO began")
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE cats (name)")
    for file in (path, tmp_path / "other"):
        assert "nsys stats -f csv" in tool.error("summary", file)["message"]


@pytest.fixture
def counted_export(tmp_path):
    """Kernel N runs for 1,000 + N ns, so no two are alike. They fill several pages, and several batches of rows."""
    database = sqlite3.connect(tmp_path / "counted.sqlite")
    database.execute("CREATE TABLE StringIds AS SELECT 1 AS id, 'scale' AS value")
    database.execute("CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, globalPid, demangledName)")
    rows = [(n * 10_000, n * 10_001 + 1000, n, 7 << 24, 1) for n in range(1, 2049)]
    database.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?)", rows)
    database.commit()
    database.close()
    return tmp_path / "counted.sqlite"


@pytest.mark.parametrize("lost", [0, 1, 2, 20, 4096, 5000])
def test_an_export_that_is_cut_inside_a_page_gives_no_wrong_row(counted_export, lost):
    size = counted_export.stat().st_size - lost
    os.truncate(counted_export, size)
    if lost:
        assert f"cut off at byte {size}" in tool.error("summary", counted_export)["message"]
    (row,) = tool.query(counted_export, "kernels", "--whole", "--salvage", "--threads", 2)
    assert (1500 < row["count"] < 2048) if lost else row["count"] == 2048
    assert row["total_ns"] == sum(1000 + n for n in range(1, row["count"] + 1))


@pytest.mark.parametrize("size", [20, 50, 100, 4096])
def test_an_export_that_is_cut_before_its_rows_says_so(counted_export, size):
    os.truncate(counted_export, size)
    assert tool.error("summary", counted_export)["code"] == "truncated_input"


def test_a_report_is_exported_through_nsys_or_the_command_is_given(tmp_path):
    nsys = tool.require(tool.find_nsys(), "nsys")
    tool.execute(
        [
            nsys,
            "profile",
            "--trace=nvtx",
            "--sample=none",
            "--cpuctxsw=none",
            "-o",
            tmp_path / "r",
            PLAIN.program("modules"),
        ]
    )
    assert (
        "nsys export --type sqlite"
        in tool.error("summary", tmp_path / "r.nsys-rep", env={"PATH": "/nowhere"})["message"]
    )
    path = f"{Path(nsys).parent}:/usr/bin:/bin"
    assert tool.summary(tmp_path / "r.nsys-rep", env={"PATH": path})["updates"]["count"] == 10
    assert [file.name for file in tmp_path.iterdir()] == ["r.nsys-rep"]


def test_reports_beside_a_trace_with_kernels_add_none(tmp_path):
    folder = Script().steps(6, name="forward_pass").play(tmp_path, range="forward_pass").folder
    (tmp_path / "reports").mkdir()
    beside = ["--nsight-dir", reports_only("mlp-manual-nvtx", tmp_path / "reports")]
    assert tool.summary(folder, *beside)["totals"] == tool.summary(folder)["totals"]
    rows = tool.by("name", tool.query(folder, "nsight", *beside))
    assert (rows["forward_pass"]["found_in"], rows["backward_pass"]["found_in"]) == ("both", "reports")
    assert (rows["backward_pass"]["nsight_count"], rows["backward_pass"]["projected_ns"]) == (5, 4800)
