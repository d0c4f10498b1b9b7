"""Fits of one matrix from several random starts, of which only what a consensus needs is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.progress import track
from replication.core.status import Status
from replication.core.warnings import collected
from replication.nmf.api import factorize
from replication.nmf.result import Result


@dataclass(frozen=True)
class Runs:
    """The run with the lowest objective, and the W, the objective and the `clusters()` of each."""

    best: Result
    components: list[np.ndarray]
    objectives: np.ndarray
    assignments: np.ndarray


def repeated(
    V: object, rank: int, runs: int, generator: np.random.Generator, options: dict[str, Any], progress: bool = True
) -> Runs:
    """`options` are those of `factorize`. No warning is issued, and the best run lists its own."""
    checks.integer("runs", runs, 2, 100_000)
    if not isinstance(init := options.get("init"), str | None) or init not in (None, "random"):
        raise InputError("With this init every run would start alike, and so agree. Leave init out.")
    best = None
    objectives, assignments, components = list[float](), [], []
    for _ in track(range(runs), runs, f"Consensus at rank {rank}") if progress else range(runs):
        with collected():
            result = factorize(V, rank, rng=generator, **options)  # Each call draws new streams from the generator.
        if result.status is Status.diverged:
            raise InputError(f"Run {len(objectives) + 1} diverged, so there is no consensus. {result.message}")
        best = result if best is None or result.is_better_than(best) else best
        objectives.append(result.objective)
        assignments.append(result.clusters())
        components.append(result.W)
    assert best is not None
    return Runs(best, components, np.array(objectives), np.array(assignments))
