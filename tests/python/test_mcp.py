"""`tracegraph mcp`, under the official client."""

import json
import os
import shutil

import pytest

from support import clients, processes, runs, tool


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "runs").mkdir()
    runs.training([2000] * 12).save(tmp_path / "runs" / "before.json")
    runs.training([1000] * 12).save(tmp_path / "runs" / "after.json")
    return tmp_path / "runs"


def test_the_tools_are_read_only_and_answer_as_the_commands_do(folder):
    async def conversation(client, call):
        tools = {each.name: each for each in (await client.list_tools()).tools}
        assert list(tools) == ["summary", "query", "whatif", "compare"]
        assert all(each.annotations.read_only_hint for each in tools.values())
        assert tools["summary"].output_schema == tool.schema("summary")
        assert await call("summary", path="after.json", step=3) == tool.summary(folder / "after.json", "--update", 3)
        assert (await call("compare", baseline="before.json", candidate="after.json"))["verdict"] == "improved"
        for wrong in (
            {"kind": "nothing"},
            {"kind": "spans", "checkpoint": "/etc/passwd"},
            {"kind": "spans", "limit": -1},
        ):
            assert (await call("query", path="after.json", **wrong))["error"]["code"] == "usage"
        runs.training([5000] * 5).save(folder / "after.json")
        assert (await call("summary", path="after.json", step=3))["totals"]["wall_ns"] == 5_000_000

    clients.agent(tool.COMMAND, [folder], conversation)


def test_it_reads_nothing_outside_and_runs_no_program(folder, tmp_path):
    outside = shutil.copy(folder / "after.json", tmp_path / "runs-secret.json")
    (folder / "link.json").symlink_to(outside)
    (folder / "ranks").mkdir()
    (folder / "ranks" / "rank0.json").symlink_to(outside)
    (folder / "report.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report\n" + bytes(100))
    (tmp_path / "nsys").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tmp_path / "nsys").chmod(0o755)
    (folder / "mcp.py").write_text(f"open('{tmp_path}/ran', 'w')")

    async def conversation(_, call):
        for path in (str(outside), "../runs-secret.json", "link.json", "ranks", "/"):
            assert (await call("summary", path=path))["error"]["code"] == "outside_folders"
        assert (await call("compare", baseline="after.json", candidate="link.json"))["error"][
            "code"
        ] == "outside_folders"
        assert (await call("summary", path="report.nsys-rep"))["error"]["code"] == "nsys_not_found"

    clients.agent(tool.COMMAND, [], conversation, cwd=folder, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert not (tmp_path / "ran").exists()


def test_results_are_bounded_and_can_be_paged(folder):
    runs.training([1000] * 400, {i: (f"{'x' * 5000} {i}", 10) for i in range(400)}).save(folder / "long.json")

    async def conversation(_, call):
        page = await call("query", path="long.json", kind="slowest", whole=True, limit=10**6, sort="duration_ns:asc")
        assert len(json.dumps(page)) <= 40_000 and page["next_offset"] == len(page["rows"]) > 1

    clients.agent(tool.COMMAND, [folder], conversation)


@pytest.mark.parametrize(("limit", "kept"), [("1G", 2), ("1K", 0)])
def test_open_traces_stay_within_the_memory_limit(folder, limit, kept):
    async def conversation(_, call):
        for name in ("before.json", "after.json", "before.json"):
            assert (await call("summary", path=name))["health"]["valid"]
        (server,) = (pid for pid in processes.children(os.getpid()) if b"_mcp" in processes.command_line(pid))
        assert len(processes.children(server)) == kept

    clients.agent(tool.COMMAND, ["--max-memory", limit, folder], conversation)


def test_without_the_package_it_says_what_to_install(tmp_path):
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec {tool.DEPS}/python/bin/python -S "$@"\n')
    (tmp_path / "python").chmod(0o755)
    assert "pip install 'tracegraph[mcp]'" in tool.tracegraph("mcp", "--python", tmp_path / "python", status=2).stderr
