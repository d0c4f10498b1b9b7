"""The problems and the runs. The seed gives the start, so all solvers share it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from replication import nmf
from replication.datasets import Dataset
from replication.nmf.problem import NMFSolver

RANKS = {"faces": 40, "documents": 20}
MOST_DOCUMENTS = 2500
FEWEST_USES = 5  # A term is kept if at least this many of the kept documents have it.


def prepared(data: Dataset, role: str) -> Dataset:
    """The faces as they are. Of a large corpus, evenly spaced documents without their rare terms."""
    spacing = -(-data.matrix.shape[1] // MOST_DOCUMENTS)
    if role == "faces" or spacing == 1:
        return data
    V = sparse.csr_array(data.matrix[:, ::spacing])
    V = V[np.flatnonzero((V > 0).sum(axis=1) >= FEWEST_USES)]
    return Dataset(f"{data.name}, one document in {spacing}", V, credit=data.credit, synthetic=data.synthetic)


def fit(
    data: Dataset, solver: NMFSolver, rank: int, iterations: int, seed: int, plain_first: int = 0
) -> dict[str, object]:
    """The relative error after each iteration, which ends in NaN if the run diverged.

    With `plain_first`, the run starts where that many iterations without extrapolation have ended.
    """
    start = None
    if plain_first:
        plain = replace(solver, momentum=0)  # type: ignore[type-var]
        early = nmf.factorize(data.matrix, rank, plain, max_epochs=plain_first, tol=0, rng=seed)
        start = early.W, early.H
    result = nmf.factorize(data.matrix, rank, solver, start, max_epochs=iterations, tol=0, rng=seed)
    errors = result.history.relative_error
    return {"error": np.append(errors, np.nan) if result.status == "diverged" else errors}
