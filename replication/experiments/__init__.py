"""The engine: it runs, stores, tunes, compares and reports, and knows no particular paper.

`run` runs a study file. `Experiment` and `bands` serve a paper's notebooks, and the other names state claims.
"""

from importlib import import_module
from typing import Any

# The modules are imported on first use, so that a worker does not load the libraries for tables and figures.
_HOMES = {
    **dict.fromkeys(("run", "Outcome"), "studies.running"),
    "Experiment": "paper.experiment",
    "bands": "analysis.statistics",
    **dict.fromkeys(("claim", "always", "mostly", "lower", "at_most", "near", "timed"), "verdicts"),
    **dict.fromkeys(("compared", "compared_by_factor", "all_of", "remark"), "verdicts"),
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
