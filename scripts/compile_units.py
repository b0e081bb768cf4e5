"""What the checks of C and C++ sources share: the build's compile commands, and a record of what has passed."""

import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tracegraph" / "passed"


@dataclass
class Unit:
    """What the compiler is given: a source, or a batch of them, which CMake writes as a file that includes them."""

    file: Path
    flags: list[str]  # The compiler comes first.
    sources: list[Path]


@dataclass
class Check:
    command: list[str]
    file: Path
    flags: list[str]


def units(build: Path) -> Iterator[Unit]:
    """Those with a source of the project's that no earlier one has. The tests build the library several times."""
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, words = Path(entry["file"]), shlex.split(entry["command"])
        files = map(Path, re.findall(r'#include "(.+)"', file.read_text())) if file.parent.name == "Unity" else [file]
        if new := [
            each
            for each in files
            if each.suffix in (".c", ".cc") and not each.is_relative_to(build) and each not in seen
        ]:
            seen.update(new)
            yield Unit(file, words[: words.index("-o")], new)


def fingerprint(check: Check, salt: bytes) -> str:
    """Covers the command and the text, comments included, of every file that the source includes."""
    rule = subprocess.run([*check.flags, "-M", check.file], capture_output=True, text=True, check=True).stdout
    digest = hashlib.sha256(salt + " ".join(check.command).replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(path).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def run_all(checks: list[Check], salt: bytes = b"") -> bool:
    """Prints what fails. A check that has passed with the same input and the same `salt` is skipped."""

    def passes(check: Check) -> bool:
        passed = CACHE / fingerprint(check, salt)
        if passed.exists():
            return True
        result = subprocess.run(check.command, capture_output=True, text=True)
        if result.returncode == 0:
            passed.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, checks))
    return all(results)
