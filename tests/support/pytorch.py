"""Runs scripts under real PyTorch, in the environment that `scripts/setup` made for it."""

import importlib.util
import json
import sys
import textwrap
from pathlib import Path

from support import tool

SCRIPTS = Path(__file__).resolve().parents[1] / "pytorch" / "scripts"
PACKAGE = tool.BUILD / "lib" / "python"


def python():
    own = tool.DEPS / "torch" / "bin" / "python"
    return own if own.exists() else tool.require(importlib.util.find_spec("torch") and Path(sys.executable), "PyTorch")


def python_with_frameworks():
    own = tool.DEPS / "frameworks" / "bin" / "python"
    return tool.require(own.exists() and own, "Transformers, PEFT, Accelerate and Lightning")


class Run:
    """A script under `tracegraph run --torch`. What it prints last is JSON."""

    def __init__(self, folder, *words, flags=("--torch",), env=None, status=0, interpreter=None):
        self.folder = folder / "run"
        self.command = [interpreter or python(), *words]
        self.env = {"OMP_NUM_THREADS": 1} | (env or {})
        result = tool.tracegraph(
            "run", *flags, "-o", self.folder, "--", *self.command, env=self.env, status=status, timeout=600
        )
        self.stdout, self.stderr = result.stdout, result.stderr
        if status == 0:
            assert "hook_failed" not in tool.gap_codes(self.summary()), result.stderr

    @classmethod
    def of(cls, folder, source, **options):
        (folder / "train.py").write_text(
            "import json, torch\nfrom torch import nn\ntorch.manual_seed(0)\n" + textwrap.dedent(source)
        )
        return cls(folder, folder / "train.py", **options)

    def printed(self):
        return json.loads(self.stdout.splitlines()[-1])

    def printed_without_us(self):
        return json.loads(tool.execute(self.command, env=self.env, timeout=600).stdout.splitlines()[-1])

    def summary(self, *flags):
        return tool.summary(self.folder, *flags)

    def query(self, kind, *flags):
        return tool.query(self.folder, kind, *flags)

    def findings(self, *flags):
        return tool.by("code", self.query("findings", *flags))

    def complaints(self):
        return {row["code"]: row["message"] for row in self.query("findings") if row["category"] in ("fault", "waste")}

    def line_of(self, source):
        """The text of the script's line that a source names."""
        assert source["file"] == str(self.command[-1])
        return self.command[-1].read_text().splitlines()[source["line"] - 1].strip()

    def counts(self):
        return {row["path"]: row["count"] for row in self.query("spans") if row["name"] != "[tracegraph]"}

    def keys(self, state):
        return {row["key"] for row in self.query("gradients") if row["state"] == state}
