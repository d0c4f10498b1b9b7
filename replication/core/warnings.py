"""How a result says when not to trust it.

Code that has a doubt calls `warn`. The public call in which that happens lists the sentence in its result's
`warnings`, and then issues it as a Python warning. A command prints it, and a study adds it to its notices.
"""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
SomeResult = TypeVar("SomeResult")

_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class ResultWarning(UserWarning):
    """A result may not mean what it seems to. The message gives the cause and the remedy.

    Python issues one for each sentence in a result's `warnings`. A command prints them, and a study lists them among
    its notices. An ordinary fit has none.

    Examples
    --------
    >>> import warnings
    >>> from replication import ResultWarning, nmf
    >>> with warnings.catch_warnings(action="ignore", category=ResultWarning):
    ...     result = nmf.factorize([[1, 2], [3, 6]], 1, "mu", l2=(1, 0))
    >>> result.warnings[0].partition(",")[0]
    'The objective has no minimum: only W is penalised'
    """


def warn(*sentences: str) -> None:
    """Hand the sentences to whoever collects them, or else issue them at the line of the user's call."""
    collector = _collector.get()
    for sentence in sentences:
        if collector is None:
            warnings.warn(sentence, ResultWarning, stacklevel=_depth_within_package())
        elif sentence not in collector:
            collector.append(sentence)


@contextmanager
def collected() -> Iterator[list[str]]:
    """The warnings of the block go into this list, and no further."""
    sentences: list[str] = []
    token = _collector.set(sentences)
    try:
        yield sentences
    finally:
        _collector.reset(token)


def listing_warnings(function: Callable[Arguments, SomeResult]) -> Callable[Arguments, SomeResult]:
    """A decorator for a function whose result has the field `warnings`."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> SomeResult:
        with collected() as sentences:
            result = function(*arguments, **options)
        if not sentences:
            return result
        warn(*sentences)
        return replace(result, warnings=tuple(sentences))  # type: ignore[type-var]

    return call


def _depth_within_package() -> int:
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("replication", "contextlib"):
        frame, depth = frame.f_back, depth + 1
    return depth
