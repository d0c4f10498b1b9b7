"""The errors that a user can act on."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """An argument or a file cannot be used. It is a `ValueError` whose message gives the cause and the remedy.

    Examples
    --------
    >>> from replication import InputError, nmf
    >>> try:
    ...     nmf.factorize([[1, 2], [3, 4]], rank=0)
    ... except InputError as error:
    ...     print(error)
    rank is 0. Give a whole number, from 1 to 10,000.
    """


class ClusterError(RuntimeError):
    """A cluster cannot be reached, or has lost data that it cannot read again."""


class NotebookError(RuntimeError):
    """A notebook failed. The message holds its error."""


class MissingExtra(ImportError):
    """An optional dependency is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that an extra provides, or name the command that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f'This needs {module}, which is not installed. In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
