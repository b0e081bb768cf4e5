"""Digests ranks' traces on the workers of a Dask cluster, each where its file is, and gathers the digests here.

    python -m tracegraph.digest --scheduler ADDRESS -o DIR 'PATTERN'... [-- FLAGS]

FLAGS go to `tracegraph digest`. The workers need that command, and not this package.
"""

from __future__ import annotations

import argparse
import contextlib
import glob
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _analyzer

__all__ = ["DigestError", "digest"]


class DigestError(Exception):
    pass


def _command() -> str:
    """The bare name where that will do, since a worker may have it in another place."""
    with contextlib.suppress(_analyzer.Error):
        return "tracegraph" if shutil.which("tracegraph") else str(_analyzer.command())
    return "tracegraph"


def _locate(client: Any, patterns: Sequence[str]) -> dict[str, list[str]]:
    """Which workers see each file."""
    holders: dict[str, list[str]] = {}
    for pattern in patterns:
        found = client.run(glob.glob, os.path.abspath(pattern))
        if not any(found.values()):
            raise DigestError(f"none of {len(found)} workers has a file that matches {pattern}")
        for worker, paths in found.items():
            for path in paths:
                holders.setdefault(path, []).append(worker)
    return dict(sorted(holders.items()))


def digest(
    client: Any, patterns: Sequence[str], output: str | Path, flags: Sequence[str] = (), command: str | None = None
) -> list[Path]:
    """`client` is a `distributed.Client`. Returns the files written: all of them, or none if a rank fails."""
    folder, holders = Path(output), _locate(client, patterns)
    if folder.exists() and any(folder.iterdir()):
        raise DigestError(f"{folder} is not empty")

    def submit(path: str, words: Sequence[str]) -> Any:
        line = [command or _command(), "digest", path, *words]
        return client.submit(subprocess.run, line, capture_output=True, workers=holders[path], pure=False)

    def text_of(future: Any) -> bytes:
        result = future.result()
        if result.returncode != 0:
            raise DigestError(result.stderr.decode(errors="replace").removeprefix("error: ").strip())
        return bytes(result.stdout)

    # The first file chooses the step, and the others follow it.
    first, *others = holders
    texts = [text_of(submit(first, flags))]
    follow = json.loads(texts[0].splitlines()[0])["follow"]
    texts += map(text_of, [submit(path, follow) for path in others])

    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:06}.digest.jsonl" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    return paths


def _main(words: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m tracegraph.digest", description=(__doc__ or "").split("\n")[0])
    parser.add_argument("patterns", nargs="+", metavar="PATTERN", help="traces, as the workers see them")
    parser.add_argument("--scheduler", required=True, metavar="ADDRESS")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--command", help="the path of tracegraph on the workers")
    split = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:split])
    try:
        from distributed import Client

        with Client(given.scheduler) as client:
            paths = digest(client, given.patterns, given.output, words[split + 1 :], given.command)
    except ImportError:
        print("error: this needs Dask: pip install distributed", file=sys.stderr)
        return 2
    except (DigestError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 3
    print(f"tracegraph: wrote {len(paths)} digests into {given.output}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
