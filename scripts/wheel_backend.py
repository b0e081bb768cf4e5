"""What pip builds with: scikit-build-core, once scripts/setup has fetched what is missing.

Unlike the other scripts, this never calls apt, since nobody expects pip to change the system.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

# The script makes a Python environment of its own, which must not see the one that pip has put on PYTHONPATH.
SETUP = """
unset PYTHONPATH
source "$1"
as_root() { false; }
fetch build
export CMAKE_ARGS="${cmake_options[*]@Q} ${CMAKE_ARGS:-}"
export CC=${CC:-cc} CXX=${CXX:-c++}  # As CMake would choose, and not the compiler that built Python.
"$2" -c 'import json, os; print(json.dumps(dict(os.environ)))'
"""


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    command = ["bash", "-c", SETUP, "pip", str(Path(__file__).with_name("setup")), sys.executable]
    setup = subprocess.run(command, stdout=subprocess.PIPE)
    if setup.returncode != 0:
        raise SystemExit(setup.returncode)
    os.environ.update(json.loads(setup.stdout))
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)
