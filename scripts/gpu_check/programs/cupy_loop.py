"""Iterates an elementwise map with CuPy, and prints a checksum of the result."""

import hashlib
import json

import cupy
import tracegraph


def main() -> None:
    values = cupy.linspace(0, 1, 1 << 20, dtype=cupy.float32)
    for _ in range(20):
        with tracegraph.span("step"):
            values = cupy.sin(values) + values / 2
    print(json.dumps({"checksum": hashlib.sha256(values.get().tobytes()).hexdigest(), "on_gpu": True}))


if __name__ == "__main__":
    main()
