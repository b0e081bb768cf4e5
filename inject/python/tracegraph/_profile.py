"""Captures a block of code in a process that was not started under `tracegraph run`."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import _nvtx
from ._analyzer import Analyzer, Error, command, flag_of
from ._trace import TemporaryFolder, Trace

_LIBRARY = "libtracegraph_inject.so"
_NVTX, _CUDA = "NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH"
_busy = threading.Lock()


@contextlib.contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None) if value is None else os.environ.__setitem__(name, value)


def _has_driver() -> bool:
    """Some versions of CUPTI crash without one."""
    try:
        version = ctypes.c_int()
        return ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version)) == 0 and version.value > 0
    except (OSError, AttributeError):
        return False


@functools.cache
def _library() -> str:
    for name in (_NVTX, _CUDA, "LD_PRELOAD"):
        if (value := os.environ.get(name, "")) and (name != "LD_PRELOAD" or _LIBRARY in value):
            raise Error(f"this process is profiled already ({name}={value}); run it plainly", "capture_in_use")
    path = command().parents[1] / "lib" / _LIBRARY
    if not path.exists():
        raise Error(f"{path} is missing; this tracegraph was built without capture", "library_not_found")
    return str(path)


@functools.cache
def _client(_process: int) -> _nvtx.Client:
    """Loads the library. CUPTI can attach whether or not CUDA has started, so the driver need not do the loading."""
    _nvtx.client.cache_clear()
    with _variables({_CUDA: _library()}):
        client = _nvtx.client()
        if client is None or not client.ours:
            raise Error("the capture library did not start here; a forked process cannot use it", "nothing_captured")
        if _has_driver():
            ctypes.CDLL(_library()).InitializeInjection()
    return client


class Profile(Trace):
    """A `with` block, and after it the trace of that block."""

    def __init__(self, output: str | os.PathLike[str] | None, options: Mapping[str, Any]) -> None:
        if options:  # A misspelt keyword must not cost the run of the block.
            known = {flag["name"] for flag in Analyzer().ask("describe")["requests"]["open"]}
            if unknown := [name for name in options if flag_of(name) not in known]:
                raise Error(f"profile() takes no keyword {unknown[0]!r}")
        folder = TemporaryFolder() if output is None else None
        super().__init__(folder.path if folder else Path(output or ".").expanduser(), options, folder)
        self._undo: contextlib.ExitStack | None = None
        self._ended_ns: int | None = None

    def _opened(self) -> Analyzer:
        if self._undo is not None:
            raise Error("the block is still being captured; ask after it has ended")
        return super()._opened()

    def __enter__(self) -> Profile:
        if self._ended_ns is not None:
            raise Error("this block has been captured already; call profile() again for another")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            raise Error(f"cannot write to the folder {self.path}: {error.strerror}", "cannot_write") from error
        if any(self.path.glob("*.tracegraph.jsonl")):
            raise Error(f"{self.path} holds a capture already; choose another folder", "folder_in_use")
        if not _busy.acquire(blocking=False):
            raise Error("another block is being captured, and blocks cannot overlap", "capture_in_use")
        with contextlib.ExitStack() as undo:
            undo.callback(_busy.release)
            # A library looks for the tool at its first NVTX call. A child process that does so captures nothing.
            undo.enter_context(_variables({_NVTX: _library(), "TRACEGRAPH_INTERNAL_BLOCKS": "1"}))
            client = _client(os.getpid())
            undo.callback(self._finish, client)
            if "torch" in sys.modules:
                from .torch._block import Block

                undo.enter_context(Block(client))
            client.ask(f"block {self.path}")
            self._undo = undo.pop_all()
        return self

    def _finish(self, client: _nvtx.Client) -> None:
        """The block ended before the hooks described the models and came off, which is not the program's time."""
        age = time.monotonic_ns() - self._ended_ns if self._ended_ns else 0
        while not client.ask(f"end_block {age}") & _nvtx.DONE:
            time.sleep(0.002)

    def __exit__(self, *_: object) -> None:
        undo, self._undo = self._undo, None
        if undo is not None:
            self._ended_ns = time.monotonic_ns()
            undo.close()


def profile(output: str | os.PathLike[str] | None = None, **selection: object) -> Profile:
    """`with tracegraph.profile() as p:` captures the block, and `p` is then its trace.

    The dump goes to the folder `output`, or to a temporary one. The keywords are those of `tracegraph.open`.
    """
    return Profile(output, selection)


def load_ipython_extension(shell: Any) -> None:
    """Adds the cell magic `%%tracegraph [NAME]`."""

    def tracegraph(line: str, cell: str) -> Any:
        """Captures the cell, and shows the summary. `%%tracegraph NAME` also keeps the trace in the variable NAME."""
        name = line.strip() or "_tracegraph"
        if not name.isidentifier():
            raise Error(f"%%tracegraph takes the name of a variable for the trace, not {name!r}")
        source = shell.transform_cell(cell)
        code = compile(source, shell.compile.cache(source), "exec")
        trace = shell.user_ns[name] = profile()
        with trace:
            exec(code, shell.user_global_ns, shell.user_ns)
        return trace.summary()

    shell.register_magic_function(tracegraph, "cell")
