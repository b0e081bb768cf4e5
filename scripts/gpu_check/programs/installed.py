"""Prints this interpreter's GPU packages, and every libcupti of the toolkit and of those packages. It imports none."""

import importlib.metadata
import importlib.util
import json
import os
import sys
from pathlib import Path


def version_of(package: str) -> str:
    found = (each.version for each in importlib.metadata.distributions() if (each.name or "").startswith(package))
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:  # CuPy's distribution is named for its CUDA version.
        return next(found, "unknown")


def cuptis() -> list[str]:
    toolkits = [
        Path(folder) for folder in (os.getenv("CUDA_HOME"), os.getenv("CUDA_PATH"), "/usr/local/cuda") if folder
    ]
    folders = [toolkit / part for toolkit in toolkits for part in ("extras/CUPTI/lib64", "lib64")]
    folders += [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    paths = [folder / f"libcupti.so.{major}" for major in (13, 12) for folder in folders]
    return [str(path) for path in {path.resolve(): path for path in paths if path.exists()}.values()]


if __name__ == "__main__":
    packages = [name for name in ("torch", "triton", "jax", "cupy") if importlib.util.find_spec(name)]
    print(json.dumps({"packages": {name: version_of(name) for name in packages}, "cuptis": cuptis()}))
