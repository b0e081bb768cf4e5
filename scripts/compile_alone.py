"""Checks that each source of a batch also compiles alone, since a batch hides a missing include."""

import sys
from pathlib import Path

from compile_units import Check, run_all, units


def main() -> int:
    checks = [
        Check([*unit.flags, "-fsyntax-only", str(source)], source, unit.flags)
        for unit in units(Path(sys.argv[1]).resolve())
        for source in unit.sources
        if source != unit.file
    ]
    return 0 if run_all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
