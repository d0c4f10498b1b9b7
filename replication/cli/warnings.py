"""Printing the warnings of a command as they arise."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from replication.core.warnings import ResultWarning

printed: list[str] = []
"""The present command's warnings, for `--json`."""


@contextmanager
def printing() -> Iterator[None]:
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category is not ResultWarning:
            usual(message, category, *place)
        elif str(message) not in printed:
            printed.append(str(message))
            print(f"Warning: {message}", file=sys.stderr)

    printed.clear()
    with warnings.catch_warnings(action="always", category=ResultWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield
