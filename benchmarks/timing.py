"""Timing calls side by side, and reporting with the hardware."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from replication.core import files
from replication.experiments import provenance
from replication.experiments.runs.stopwatch import take_turns, timed
from replication.nmf.solvers import SOLVERS
from replication.reports import tables as text


def steady(name: str) -> Any:
    """An NMF solver for timing on many columns, where the stochastic ones diverge at their default step."""
    solver = SOLVERS[name]()
    return replace(solver, step_ratio=0.001) if hasattr(solver, "step_ratio") else solver


def interleaved(calls: dict[str, Callable[[], Any]]) -> dict[str, tuple[float, Any]]:
    """The median seconds and the last answer of each call, on one thread."""
    return take_turns({name: partial(timed, call) for name, call in calls.items()})


def report(path: Path, sections: dict[str, pd.DataFrame]) -> None:
    """Print and write tables as Markdown."""
    found = provenance.environment()
    versions = ", ".join(f"{name} {version}" for name, version in found["versions"].items())
    page = f"{found['cpu']}; {', '.join(found['blas'])}; {versions}; commit {found['commit']}.\n"
    for title, table in sections.items():
        page += f"\n## {title}\n\n{text.markdown_table(table.astype(object).fillna(''))}"
    files.write_text(path, page)
    print(page, f"Wrote {path}.", sep="\n")
