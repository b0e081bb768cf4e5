"""What `tracegraph run --torch` does, as a call."""

from __future__ import annotations

from ._session import Session

__all__ = ["attach"]

_session: Session | None = None


def attach(module: str | None = None) -> None:
    """Hooks PyTorch for tracegraph. Without tracegraph it does nothing, and a second call does nothing more.

    A step ends with each optimizer step or, where nothing is trained, begins with each call of the model. `module`
    names another module to count instead, by its class or its qualified name.
    """
    global _session
    if _session is None and Session.wanted():
        _session = Session(module)
