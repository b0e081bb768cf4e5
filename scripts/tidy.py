"""Runs clang-tidy over every C and C++ source of a build, skipping those that passed before with the same input."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tracegraph" / "tidy"


def compile_flags(entry: dict[str, str]) -> list[str]:
    words = shlex.split(entry["command"])
    return words[: words.index("-o")]


def fingerprint(entry: dict[str, str], salt: bytes) -> str:
    """Covers the flags and the text, comments included, of every file that the source includes."""
    flags = compile_flags(entry)
    rule = subprocess.run([*flags, "-M", entry["file"]], capture_output=True, text=True, check=True).stdout
    digest = hashlib.sha256(salt + " ".join(flags).replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def check(entry: dict[str, str], salt: bytes) -> bool:
    passed = CACHE / fingerprint(entry, salt)
    if passed.exists():
        return True
    # libstdc++ 12 uses what it has itself deprecated, and clang says so.
    flags = [*compile_flags(entry)[1:], "-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
    result = subprocess.run(["clang-tidy", "--quiet", entry["file"], "--", *flags], capture_output=True, text=True)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = {
        entry["file"]: entry
        for entry in reversed(json.loads((build / "compile_commands.json").read_text()))
        if entry["file"].endswith((".c", ".cc")) and not Path(entry["file"]).is_relative_to(build)
    }
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    salt = version + b"".join(path.read_bytes() for path in (ROOT / ".clang-tidy", ROOT / "tests" / ".clang-tidy"))
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(entry, salt), entries.values()))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
