"""Runs clang-tidy over every source or batch of sources of a build, skipping those that passed with the same input."""

import hashlib
import json
import os
import re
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
        digest.update(Path(path).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def sources(entry: dict[str, str], build: Path) -> list[Path]:
    """The project's own files that the entry compiles. CMake writes a batch as a file that includes them."""
    file = Path(entry["file"])
    files = map(Path, re.findall(r'#include "(.+)"', file.read_text())) if file.parent.name == "Unity" else [file]
    return [each for each in files if each.suffix in (".c", ".cc") and not each.is_relative_to(build)]


def check(entry: dict[str, str], config: Path, salt: bytes) -> bool:
    passed = CACHE / fingerprint(entry, salt)
    if passed.exists():
        return True
    # libstdc++ 12 uses what it has itself deprecated, and clang says so.
    flags = [*compile_flags(entry)[1:], "-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
    command = ["clang-tidy", "--quiet", f"--config-file={config}", entry["file"], "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    seen: set[Path] = set()  # The tests build the library several times.
    work = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if new := set(sources(entry, build)) - seen:
            seen |= new
            of_tests = all(file.is_relative_to(ROOT / "tests") for file in new)
            work.append((entry, (ROOT / "tests" if of_tests else ROOT) / ".clang-tidy"))
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    salt = version + b"".join(path.read_bytes() for path in (ROOT / ".clang-tidy", ROOT / "tests" / ".clang-tidy"))
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda each: check(each[0], each[1], salt), work))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
