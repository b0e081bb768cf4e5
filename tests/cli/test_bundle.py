"""`report --bundle` and `verify`."""

import json

import pytest

from support import recordings, tool


@pytest.fixture
def bundle(tmp_path):
    tool.tracegraph("run", "--updates", 3, "-o", tmp_path / "run", "--", tool.DEMO, 9)
    tool.tracegraph("report", tmp_path / "run", "--update", 7, "--bundle", tmp_path / "bundle")
    return tmp_path / "bundle"


def test_it_is_an_input_that_remembers_its_update(bundle):
    assert tool.document("verify", bundle)["intact"]
    tool.execute(["sha256sum", "--check", "--strict", "manifest.sha256"], cwd=bundle)
    tool.validator("bundle").validate(json.loads((bundle / "bundle.json").read_text()))
    assert tool.document("report", ".", cwd=bundle) == json.loads((bundle / "packet.json").read_text())
    assert [tool.summary(bundle, *flags)["updates"]["selected"] for flags in ([], ["--update", 5])] == [7, 5]


@pytest.mark.parametrize("source", ["kineto/v100_dlrm_8ranks", "nsight/mlp-manual-nvtx"])
def test_imported_traces_read_the_same(source, tmp_path):
    tool.tracegraph("report", recordings.path(source), "--bundle", tmp_path / "b")
    assert tool.summary(tmp_path / "b")["devices"] == tool.summary(recordings.path(source))["devices"]


def test_every_change_is_found(bundle):
    (dump,) = tool.dumps(bundle / "trace")
    dump.write_text(dump.read_text().replace("forward", "sideway"))
    (bundle / "report.md").unlink()
    (bundle / "trace" / ".extra").touch()
    (bundle / "packet.json").rename(bundle.parent / "packet.json")
    (bundle / "packet.json").symlink_to(bundle.parent / "packet.json")
    with (bundle / "manifest.sha256").open("a") as manifest:
        manifest.write(" ")
    assert {row["file"]: row["problem"] for row in tool.document("verify", bundle, status=1)["problems"]} == {
        f"trace/{dump.name}": "changed",
        "report.md": "missing",
        "trace/.extra": "extra",
        "packet.json": "changed",
        "manifest.sha256": "changed",
    }
    assert tool.error("summary", bundle)["code"] == "bundle_changed"
    assert tool.summary(bundle, "--salvage")["updates"]["selected"] == 7
    assert tool.error("verify", bundle.parent / "run")["code"] == "not_a_bundle"


def test_all_or_nothing(bundle):
    run, little_room = bundle.parent / "run", tool.capped(file_bytes=2000)
    assert tool.error("report", run, "--bundle", bundle.parent / "new", **little_room)["code"] == "cannot_write"
    assert tool.error("report", run, "--bundle", run, status=2)["code"] == "folder_in_use"
    assert sorted(path.name for path in bundle.parent.iterdir()) == ["bundle", "run"]
