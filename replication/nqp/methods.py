"""Which methods ran. The exact solvers choose theirs on the way, and note each as they come to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_noted: ContextVar[list[str] | None] = ContextVar("noted", default=None)


def note(method: str) -> None:
    """Tell whoever is recording that this method runs."""
    noted = _noted.get()
    if noted is not None and method not in noted:
        noted.append(method)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """The methods that run within the block go into this list, in the order of their first turns."""
    noted: list[str] = []
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)
