"""What a trace answers with: the command's JSON as a dict, which draws itself in a notebook."""

from __future__ import annotations

import html
import json
from collections.abc import Iterable
from typing import Any

from ._analyzer import Json

_DTYPES = {"boolean": "boolean", "integer": "Int64", "number": "Float64", "text": "string", "map": "string"}
_ROWS_DRAWN = 20
_LONGEST_CELL = 120


def _drawn(body: str) -> str:
    """The classes keep Jupyter from typesetting a name that has dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _cells(tag: str, values: Iterable[object]) -> str:
    texts = ("" if value is None else str(value)[:_LONGEST_CELL] for value in values)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"


class Result(dict[str, Any]):
    """`text` is what the command prints without `--format json`."""

    def __init__(self, reply: Json) -> None:
        super().__init__(reply["result"])
        self.text: str = reply["text"]

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return _drawn(f"<pre>{html.escape(self.text)}</pre>")


class Table(dict[str, Any]):
    """The result of a query. `columns` gives each field's type."""

    def __init__(self, reply: Json) -> None:
        super().__init__(reply["result"])
        self.rows: list[Json] = self["rows"]
        self.columns: dict[str, str] = reply["columns"]
        self._shown: list[str] = reply["shown"]

    def to_pandas(self) -> Any:
        """A DataFrame with nullable types, so that an unknown value is `<NA>` and integers stay exact."""
        import pandas

        def column(name: str, kind: str) -> Any:
            values = [row.get(name) for row in self.rows]
            if kind == "map":  # Its members vary from row to row, which Parquet cannot store.
                values = [None if value is None else json.dumps(value) for value in values]
            return pandas.Series(values, dtype=_DTYPES.get(kind, object))

        return pandas.DataFrame({name: column(name, kind) for name, kind in self.columns.items()})

    def __repr__(self) -> str:
        """Short, because a notebook stores it beside what it draws."""
        return f"<tracegraph.Table of {self['kind']}: {len(self.rows):,} rows, in .rows and .to_pandas()>"

    def _repr_html_(self) -> str:
        rows = (_cells("td", map(row.get, self._shown)) for row in self.rows[:_ROWS_DRAWN])
        notes = [f"{min(len(self.rows), _ROWS_DRAWN)} of {self['total']:,} rows"]
        notes += ["These figures come from a simulation"] if self["simulated"] else []
        notes += [f"gap: {gap['message']}" for gap in self["gaps"]]
        table = f"<table><thead>{_cells('th', self._shown)}</thead><tbody>{''.join(rows)}</tbody></table>"
        return _drawn(table + "".join(f"<p>{html.escape(note)}</p>" for note in notes))


class Viewer:
    """`html` is the whole page that `tracegraph view` writes."""

    def __init__(self, page: str) -> None:
        self.html = page

    def _repr_html_(self) -> str:
        # Without allow-same-origin, the page can reach neither the notebook nor its server.
        attributes = 'title="tracegraph" sandbox="allow-scripts" style="width:100%;height:720px;border:0"'
        return f'<iframe {attributes} srcdoc="{html.escape(self.html)}"></iframe>'
