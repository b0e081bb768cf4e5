"""A credential on the command line is in no dump and no output. tests/schema/redact_test.cc has the shapes."""

import gzip
import json

import pytest

from support import tool

SECRET = "hunter2hunter2"
ARGUMENTS = ["--hf-token", SECRET, f"--db=postgres://me:{SECRET}@db/runs", "--max-tokens", "512"]
SHOWN = "--hf-token REDACTED --db=postgres://REDACTED@db/runs --max-tokens 512"


def leaks(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_new_dump_has_none(tmp_path):
    result = tool.tracegraph("run", "--tag", f"api_key={SECRET}", "-o", tmp_path, "--", tool.DEMO, 6, *ARGUMENTS)
    assert not leaks(tmp_path) and SECRET not in result.stderr
    provenance = tool.summary(tmp_path)["provenance"]
    assert provenance["command"].endswith(SHOWN) and provenance["tags"]["api_key"] == "REDACTED"


def test_nor_have_the_messages_that_repeat_the_command(tmp_path):
    failing = " ".join(["false", *ARGUMENTS])
    for words in (["run", "--range", "absent", "--", tool.DEMO, 6, *ARGUMENTS], ["ab", failing, failing]):
        message = tool.tracegraph(*words, cwd=tmp_path, status=3).stderr
        assert "--hf-token REDACTED" in message and SECRET not in message


@pytest.mark.parametrize("form", ["dump", "compressed", "digest"])
def test_nor_has_anything_made_of_an_old_file(form, tmp_path):
    stored = tool.FIXTURES / ("ranks.digest.jsonl" if form == "digest" else "device.tracegraph.jsonl")
    first, rest = stored.read_text().split("\n", 1)
    header = json.loads(first)
    header.get("provenance", header).update(command=["train", *ARGUMENTS], tags={"wandb_key": SECRET})
    text = f"{json.dumps(header)}\n{rest}".encode()
    old = tmp_path / (stored.name + (".gz" if form == "compressed" else ""))
    old.write_bytes(gzip.compress(text) if form == "compressed" else text)

    (out := tmp_path / "out").mkdir()
    commands = ["report --markdown r.md --json r.json --bundle bundle", "summary -o s.json", "compare -o c.json"]
    if form != "digest":
        commands += ["view -o v.html", "digest -o d.jsonl", "export --to chrome -o e.json"]
        commands += ["check --update-baseline --baseline b"]
    for name, *flags in map(str.split, commands):
        tool.tracegraph(name, *[old] * (2 if name == "compare" else 1), *flags, cwd=out)
    assert not leaks(out) and not list(out.rglob("*.gz"))
    tool.tracegraph("verify", out / "bundle")
    inside, outside = tool.summary(out / "bundle"), tool.summary(old)
    assert inside["provenance"]["command"] == f"train {SHOWN}"
    assert (inside["totals"], inside["gaps"]) == (outside["totals"], outside["gaps"])
