"""Runs clang-tidy over every source or batch of sources of a build."""

import subprocess
import sys
from pathlib import Path

from compile_units import ROOT, Check, run_all, units


def main() -> int:
    checks = []
    for unit in units(Path(sys.argv[1]).resolve()):
        of_tests = all(file.is_relative_to(ROOT / "tests") for file in unit.sources)
        config = (ROOT / "tests" if of_tests else ROOT) / ".clang-tidy"
        # libstdc++ 12 uses what it has itself deprecated, and clang says so.
        flags = [*unit.flags[1:], "-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
        command = ["clang-tidy", "--quiet", f"--config-file={config}", str(unit.file), "--", *flags]
        checks.append(Check(command, unit.file, unit.flags))
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    salt = version + b"".join(path.read_bytes() for path in (ROOT / ".clang-tidy", ROOT / "tests" / ".clang-tidy"))
    return 0 if run_all(checks, salt) else 1


if __name__ == "__main__":
    sys.exit(main())
