"""Runs `tracegraph serve`, which keeps one trace open, and talks to it over pipes."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_NOT_LOADED = 127  # The exit status of the dynamic loader.
_FLAG_NAMES = {"step": "update", "steps": "updates", "try_": "try", "tries": "try"}


class Error(Exception):
    """`code` is one of those in the manual's list of errors. `line` is the input's line at fault, if there is one."""

    def __init__(self, message: str, code: str = "usage", line: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.line = line


def command() -> Path:
    """The one that was installed with this package, or else the one on PATH."""
    here = Path(__file__).resolve()
    # From PREFIX/lib/python, from a wheel in PREFIX/lib/pythonX.Y/site-packages, and from beside `bin`.
    prefixes = [*here.parents[3:5], here.parents[1]]
    for folder in (*(prefix / "bin" for prefix in prefixes), sysconfig.get_path("scripts"), None):
        if found := shutil.which("tracegraph", path=folder):
            return Path(found).resolve()
    raise Error("the tracegraph command was not found beside this package or on PATH", "library_not_found")


def flag_of(keyword: str) -> str:
    return _FLAG_NAMES.get(keyword, keyword).replace("_", "-")


def _words(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    items = value if isinstance(value, (list, tuple, set)) else [value]
    return [
        os.fsdecode(item) if isinstance(item, os.PathLike) else "1" if item is True else str(item) for item in items
    ]


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        process.terminate()
        process.communicate()


class Analyzer:
    def __init__(self, *flags: str, program: str | None = None) -> None:
        # In a session of its own, so that Ctrl-C in a terminal or a notebook does not close every open trace.
        self._process = subprocess.Popen(
            [program or command(), "serve", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._stop = weakref.finalize(self, _stop, self._process, self._owner)

    @property
    def usable(self) -> bool:
        return self._stop.alive and os.getpid() == self._owner

    def close(self) -> None:
        self._stop()

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1] if self.usable else 0
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def ask(self, request: str, /, **options: object) -> Json:
        """An option is a flag of the command, with `_` for `-`."""
        flags = {
            flag_of(name): _words(value) for name, value in options.items() if value is not None and value is not False
        }
        try:
            question = json.dumps({"ask": request, "flags": flags}, ensure_ascii=False).encode()
        except UnicodeEncodeError as fault:
            words = (word for given in flags.values() for word in given if fault.object[fault.start] in word)
            shown = next(words).encode(errors="backslashreplace").decode().replace("\\udc", "\\x")
            raise Error(f"{shown} is not UTF-8. If it is a path, rename that part or open a link to it") from None
        assert self._process.stdin and self._process.stdout
        with self._lock:
            line = b""
            try:
                self._process.stdin.write(question + b"\n")
                self._process.stdin.flush()
                line = self._process.stdout.readline()
            except BrokenPipeError:
                pass
            finally:
                if not line:  # After an interrupt, the answer would be taken for the next question's.
                    self.close()
        if not line:
            status = self._process.returncode
            why = "; it could not load its libraries, as after pip install --target" if status == _NOT_LOADED else ""
            raise Error(f"the analyzer ended with status {status}{why}", "analyzer_failed")
        reply: Json = json.loads(line)
        if error := reply.get("error"):
            raise Error(error["message"], error["code"], error.get("line"))
        return reply
