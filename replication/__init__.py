"""Multiplicative updates for nonnegative QP and NMF: a replication study, a benchmark and fast solvers."""

from replication.core.errors import InputError
from replication.core.warnings import ResultWarning

__version__ = "0.3.0"
__all__ = ["InputError", "ResultWarning", "datasets", "experiments", "finite_sum", "nmf", "nqp"]


def __getattr__(name: str) -> object:
    if name in __all__:
        from importlib import import_module

        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
