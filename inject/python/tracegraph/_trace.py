"""A trace that is read once, and then answers any number of questions."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ._analyzer import Analyzer, Error, Json
from ._results import Result, Table, Viewer

Self = TypeVar("Self", bound="Trace")
# A notebook stores what it draws, so it gets fewer events than a viewer on disk.
_EVENTS_IN_NOTEBOOK = 200_000
_PATH_OPTIONS = ("nsight_dir", "checkpoint", "graph_capture")


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class TemporaryFolder:
    """It goes with the last reference. Unlike tempfile's, it outlasts a forked child that exits."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tracegraph-"))
        weakref.finalize(self, _remove, self.path, os.getpid())


class Trace:
    """Made by `tracegraph.open`. The analyzer's memory is freed by `close`, a `with` block, or the last reference."""

    def __init__(self, path: Path, options: Mapping[str, Any], folder: object = None) -> None:
        self.path = path.absolute()
        self._options = {
            name: os.path.abspath(value) if name in _PATH_OPTIONS and value else value
            for name, value in options.items()
        }
        self._folder = folder  # A temporary one that holds the input, and lasts as long as this does.
        self._analyzer: Analyzer | None = None

    def _opened(self) -> Analyzer:
        """The trace is read again after `close`, an interrupt or a fork."""
        if self._analyzer is None or not self._analyzer.usable:
            analyzer = Analyzer()
            analyzer.ask("open", INPUT=self.path, **self._options)
            self._analyzer = analyzer
        return self._analyzer

    def _ask(self, request: str, /, **options: object) -> Json:
        return self._opened().ask(request, **options)

    def summary(self) -> Result:
        return Result(self._ask("summary"))

    def query(
        self,
        kind: str,
        *,
        select: str | None = None,
        sort: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> Table:
        """All rows, unless there is a `limit`."""
        return Table(self._ask("query", kind=kind, select=select, sort=sort, limit=limit, offset=offset))

    def whatif(
        self,
        *tries: str,
        try_: str | Sequence[str] = (),
        scale: Mapping[str, float] | str | Sequence[str] = (),
        fix: str | Sequence[str] = (),
    ) -> Result:
        """As in `whatif("bf16", "compile")`, `whatif(scale={"class:gemm": 0.5})` or `whatif(fix=finding["id"])`."""
        names = [*tries, *([try_] if isinstance(try_, str) else try_)]
        return Result(self._ask("whatif", tries=names, scale=scale, fix=fix))

    def compare(
        self,
        candidate: Trace | str | os.PathLike[str],
        *,
        tolerance: float | None = None,
        allow_different: bool = False,
        ignore_tag: str | Sequence[str] = (),
        limit: int | None = None,
    ) -> Result:
        """`before.compare(after)`: this trace is the baseline. Both are read with this trace's selection."""
        path = Path(candidate.path if isinstance(candidate, Trace) else candidate).expanduser().absolute()
        options = {"tolerance": tolerance, "allow_different": allow_different, "ignore_tag": ignore_tag}
        return Result(self._ask("compare", CANDIDATE=path, limit=limit, **options))

    def view(self, max_events: int = _EVENTS_IN_NOTEBOOK) -> Viewer:
        return Viewer(self._ask("view", max_events=max_events)["text"])

    def close(self) -> None:
        if self._analyzer is not None:
            self._analyzer.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tracegraph.Trace {str(self.path)!r}>"

    def _repr_html_(self) -> str:
        return self.view()._repr_html_()


def _exported(profiler: Any) -> TemporaryFolder:
    """PyTorch lets a profile be exported only once, so the file stays with it."""
    if (folder := getattr(profiler, "_tracegraph_folder", None)) is None:
        folder = TemporaryFolder()
        try:
            profiler.export_chrome_trace(str(folder.path / "trace.json"))
        except (RuntimeError, AssertionError, AttributeError) as error:
            advice = "it must have finished, and if it was exported already, open that file"
            raise Error(f"PyTorch could not export this profile ({error}): {advice}", "unreadable_input") from error
        profiler._tracegraph_folder = folder
    return folder


def open(source: str | os.PathLike[str] | Any, **selection: object) -> Trace:
    """Reads a trace, a run's folder, or a finished `torch.profiler.profile`.

    The keywords are the command's flags, as in `whole=True`, `step=7`, `between="Batch"` or `rank=0`.
    """
    if hasattr(source, "export_chrome_trace"):
        folder = _exported(source)
        trace = Trace(folder.path / "trace.json", selection, folder)
    else:
        trace = Trace(Path(os.fsdecode(source)).expanduser(), selection)
    trace._opened()
    return trace
