"""The three files that the check leaves. Each is whole after every check."""

import datetime
import gzip
import io
import json
import platform
import tarfile
from pathlib import Path

from harness import Check, Json, Machine, Outcome, State

# Under 16 MiB with the archive's own headers.
_MOST_ARCHIVED_BYTES = 15 << 20
# One runaway dump must leave room for the later checks'.
_LARGEST_MEMBER_BYTES = 2 << 20


class Report:
    def __init__(self, folder: Path, machine: Machine, checks: list[Check]) -> None:
        self.verdict = "The check has not finished."
        self._folder = folder
        self._machine = machine
        self._began = datetime.datetime.now(datetime.timezone.utc)
        self._finished = False
        self._rows: dict[str, Json] = {
            check.name: {"name": check.name, "question": check.question, "state": "not_run", "detail": ""}
            for check in checks
        }
        folder.mkdir(parents=True, exist_ok=True)
        tarfile.open(folder / "dumps.tar", "w").close()
        self._write()

    def count(self, state: State) -> int:
        return sum(row["state"] == state.value for row in self._rows.values())

    def begin(self, check: Check) -> None:
        """If the machine itself goes down, the report says during which check."""
        self._rows[check.name]["state"] = "running"
        self._write()

    def add(self, check: Check, outcome: Outcome) -> None:
        names = {file: f"{check.name}/{file.parent.name}/{file.name}.gz" for file in outcome.evidence}
        kept = [name for file, name in names.items() if self._archive(file, name)]
        self._rows[check.name] |= {
            "state": outcome.state.value,
            "detail": outcome.detail,
            "seconds": outcome.seconds,
            "figures": outcome.figures,
            "files": kept,
            "files_left_out": len(names) - len(kept),
        }
        self._write()

    def finish(self, verdict: str | None = None) -> None:
        counts = ", ".join(f"{self.count(state)} {state.value}" for state in State if self.count(state))
        untimed = sum("--minutes" in row["detail"] for row in self._rows.values())
        more = f" {untimed} of the skipped ones found no time: run them with --only or --minutes." if untimed else ""
        self.verdict, self._finished = verdict or f"{counts}.{more}", True
        self._write()

    def _archive(self, file: Path, name: str) -> bool:
        packed = gzip.compress(file.read_bytes())
        path = self._folder / "dumps.tar"
        if len(packed) > min(_LARGEST_MEMBER_BYTES, _MOST_ARCHIVED_BYTES - path.stat().st_size):
            return False
        member = tarfile.TarInfo(name)
        member.size, member.mtime = len(packed), int(file.stat().st_mtime)
        with tarfile.open(path, "a") as archive:
            archive.addfile(member, io.BytesIO(packed))
        return True

    def _write(self) -> None:
        machine = self._machine
        document = {
            "schema": "tracegraph/gpu-check/1",
            "simulated": machine.simulated,
            "finished": self._finished,
            "verdict": self.verdict,
            "time": self._began.isoformat(timespec="seconds"),
            "seconds": round((datetime.datetime.now(datetime.timezone.utc) - self._began).total_seconds()),
            "machine": {
                "tracegraph": machine.version,
                "gpu": machine.gpu,
                "system": platform.platform(),
                "packages": machine.packages,
            },
            "checks": list(self._rows.values()),
        }
        for name, text in (("report.json", json.dumps(document, indent=2)), ("report.md", _markdown(document))):
            fresh = self._folder / f".{name}"
            fresh.write_text(text + "\n", encoding="utf-8")
            fresh.replace(self._folder / name)


def _markdown(document: Json) -> str:
    machine = document["machine"]
    lines = ["# tracegraph's GPU check", ""]
    if document["simulated"]:
        lines += ["**Simulated.** This ran over the tests' stand-ins. None of its figures says anything of a GPU.", ""]
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items()) or "none"
    lines += [
        f"{document['verdict']} It began at {document['time']}, and took {document['seconds']} s.",
        "",
        f"- GPU: {machine['gpu'] or 'none'}",
        f"- {machine['tracegraph']}, on {machine['system']}",
        f"- Python packages: {packages}",
    ]
    for row in document["checks"] if machine["gpu"] else []:
        first, *rest = row["detail"].splitlines() or [""]
        lines += ["", f"## {row['name']}: {row['state'].replace('_', ' ')}", "", f"*{row['question']}* {first}"]
        if rest:
            lines += ["", *(f"    {line}" for line in rest)]
    return "\n".join(lines)
