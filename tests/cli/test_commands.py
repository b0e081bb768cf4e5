import json
import re

import jsonschema
import pytest

from support import recordings, tool
from support.script import PLAIN, US, Script

KINDS = [case["if"]["properties"]["kind"]["const"] for case in tool.schema("query")["allOf"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    script = Script()

    def body(_):
        for size in range(1, 8):
            with script.range(f"layer_{size}\x1b[2J"):
                script.launch(f"kernel{size}", for_=(size // 2) * US)
        script.does("cudaMalloc_v3020", "alloc", address=16, bytes=2048)
        script.does("cudaMemcpy_v3020", "copy", bytes=2048, for_=US)

    return script.steps(6, body).play(tmp_path_factory.mktemp("run")).folder


def test_the_schema_covers_every_kind():
    assert re.findall(r"^  ([a-z-]+)  ", tool.tracegraph("query", "--help").stdout.split("Kinds")[1], re.M) == KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_prints_safe_text_and_valid_json(kind, folder):
    text = tool.tracegraph("query", folder, "--kind", kind).stdout
    assert "\x1b" not in text and len(text.splitlines()) > len(tool.query(folder, kind))


def test_pages_join_up_and_the_remainder_completes_the_total(folder):
    whole = tool.query(folder, "kernels")
    assert [row["name"][-1] for row in whole] == list("6745231")  # Equal times go by name.
    pages = [
        tool.document("query", folder, "--kind", "kernels", "--limit", 3, "--offset", offset) for offset in (0, 3, 6, 9)
    ]
    assert [row for page in pages for row in page["rows"]] == whole
    assert [(page["total"], page["next_offset"]) for page in pages] == [(7, 3), (7, 6), (7, None), (7, None)]
    assert pages[0]["remainder"] == {"rows": 4, "count": 4, "total_ns": 4 * US, "untimed": 0}


def test_sort_and_select(folder):
    assert [row["name"][-1] for row in tool.query(folder, "kernels", "--sort", "name:desc")] == list("7654321")
    assert [row["name"] for row in tool.query(folder, "kernels", "--select", "layer_3")] == ["kernel3"]
    assert [row["depth"] for row in tool.query(folder, "tree", "--select", "step/layer_2\x1b[2J")] == [0, 1]


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--kind", "kernel"], "unknown_kind"),
        (["--kind", "api", "--sort", "size"], "unknown_field"),
        (["--kind", "api", "--limit", "-1"], "usage"),
        (["--kind", "api", "--bogus"], "usage"),
        ([], "usage"),
    ],
)
def test_wrong_usage(words, code, folder):
    assert tool.error("query", folder, *words, status=2)["code"] == code


def test_unusable_input(tmp_path, folder):
    (tmp_path / "notes.txt").write_text("hello")
    assert tool.error("summary", tmp_path / "absent")["code"] == "input_not_found"
    assert tool.error("summary", tmp_path / "notes.txt")["code"] == "unknown_format"
    assert tool.error("summary", tmp_path)["code"] == "no_traces"
    assert "ranges that repeat" not in tool.error("summary", folder, "--range", "absent")["message"]


def test_output_files(folder, tmp_path):
    assert tool.tracegraph("summary", folder, "--output", tmp_path / "out.json").stdout == ""
    assert json.loads((tmp_path / "out.json").read_text()) == tool.summary(folder)
    (dump,) = tool.dumps(folder)
    before = dump.read_bytes()
    assert tool.error("summary", folder, "--output", dump, status=2)["code"] == "output_is_input"
    assert dump.read_bytes() == before


def test_schema():
    for name, schema in tool.document("schema")["schemas"].items():
        jsonschema.Draft202012Validator.check_schema(schema)
        assert json.loads(tool.tracegraph("schema", name).stdout) == schema == tool.schema(name)


def states(**options):
    return {check["name"]: check["state"] for check in tool.document("doctor", **options)["checks"]}


def test_doctor_on_this_machine():
    found = states()
    assert (found["library"], found["nvtx_capture"]) == ("ok", "ok")
    assert (found["gpu"], found["gpu_capture"]) == (("ok", "ok") if tool.has_gpu() else ("missing", "skipped"))


def test_doctor_judges_the_capture_under_a_stand_in_driver():
    env = {"LD_LIBRARY_PATH": PLAIN.program("driver"), "STANDIN_CUPTI": PLAIN.standin(), "TRACEGRAPH_DEVICE_WAIT": 0.1}
    assert states(env=env)["gpu_capture"] == "ok"
    assert states(env=env | {"STANDIN_SETTING": "set\tname=refuse_kind\tvalue=10"}, status=1)["gpu_capture"] == "failed"


def test_the_gaps_that_a_summary_leaves_out_are_where_it_says(tmp_path):
    for file in sorted(recordings.path("kineto/v100_dlrm_8ranks").iterdir())[:7]:
        (tmp_path / file.name).symlink_to(file)
    gaps = tool.summary(tmp_path)["gaps"]
    assert f"({len(gaps) - 5} more: query --kind coverage)" in tool.tracegraph("summary", tmp_path).stdout
    listed = tool.document("query", tmp_path, "--kind", "coverage")["gaps"]
    assert sorted(gap["code"] for gap in listed) == sorted(gap["code"] for gap in gaps)
