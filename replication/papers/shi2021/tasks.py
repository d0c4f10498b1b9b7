"""NMF runs. The seed gives the start, so all solvers share it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from replication import nmf, nqp
from replication.core.solvers import Solver
from replication.datasets import Dataset
from replication.nmf.fitting import Progress
from replication.nmf.problem import Factors, Problem
from replication.nmf.solvers import TableSVPAGMU
from replication.nmf.solvers.sagmu import Table
from replication.nqp.solvers.multiplicative import simple_update

Reading = nmf.SVPAGMU | TableSVPAGMU
StochasticSolver = nmf.SMU | nmf.SVRMU | nmf.SAGMU | Reading
SUMMING = "SAGMU that sums afresh"
NEGLIGIBLE_ERROR = 1e-8  # Below this a relative error is rounding, and its changes mean nothing.


def fit(data: Dataset, solver: Solver, rank: int, epochs: int, seed: int, give_up: bool = False) -> dict[str, object]:
    """The error at the stored H, and the time, after each epoch.

    `final` is at most 1, the zero fit's error, and 1 after divergence. `rise` is the largest share by which the error
    lay above its lowest value so far. With `give_up` a run ends once its error is above 1, since it has then failed.
    """

    def hopeless(progress: Progress) -> bool:
        return give_up and progress.relative_error > 1

    r = nmf.factorize(data.matrix, rank, solver, max_epochs=epochs, tol=0, rng=seed, callback=hopeless)
    final = 1.0 if r.status in ("diverged", "interrupted") else min(r.relative_error, 1.0)
    errors = np.maximum(r.history.relative_error, NEGLIGIBLE_ERROR)
    return {
        "error": r.history.relative_error,
        "seconds": r.history.seconds,
        "rise": np.inf if r.status == "diverged" else (errors / np.minimum.accumulate(errors)).max() - 1,
        "status": str(r.status),
        "message": r.message,
        "final": final,
        "objective": r.history.objective[-1],
    }


@dataclass(frozen=True)
class _EveryStep:
    """Makes a stochastic solver yield after each inner step, so that the driver scores every one."""

    solver: nmf.SVPAGMU

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[object]:
        return self.solver.iterates(problem, W, H, rng, every_step=True)


def inner_steps(data: Dataset, solver: nmf.SVPAGMU, rank: int, epochs: int, seed: int) -> dict[str, object]:
    """The objective at the stored H after every inner step, and at two newer H after every epoch.

    The `refreshed` H has had update (9) once more in all its columns. The `best` H is the exact minimiser for that W.
    The solver sees neither.
    """
    V = np.asarray(data.matrix, float)
    steps = solver.passes * -(-V.shape[1] // solver.batch_size)
    refreshed, best = [], []

    def score_newer_H(progress: Progress) -> None:
        if progress.iteration % steps == 0:
            W, H = progress.W.astype(float), progress.H
            refreshed.append(np.sum((V - W @ simple_update(H, W.T @ V, W.T @ W @ H)) ** 2) / 2)
            best.append(np.sum((V - W @ nqp.nnls(W, V).x) ** 2) / 2)

    r = nmf.factorize(
        data.matrix, rank, _EveryStep(solver), max_epochs=epochs * steps, tol=0, rng=seed, callback=score_newer_H
    )
    newer = {"refreshed": np.array(refreshed), "best": np.array(best)}
    return {"status": str(r.status), "objective": r.history.objective, "steps": steps} | newer


def switching(data: Dataset, solver: Reading, rank: int, epochs: int, seed: int) -> dict[str, object]:
    """The share of a run's steps that take θmin, and the mean of 1/(2c + 1), which is the effective step at α = 1."""
    chosen = []

    class Watched(type(solver)):  # type: ignore[misc]
        def weight(self, *terms: np.ndarray) -> float:
            chosen.append(super().weight(*terms))
            return chosen[-1]

    nmf.factorize(data.matrix, rank, Watched(**asdict(solver)), max_epochs=epochs, tol=0, rng=seed)
    c = np.array(chosen or [solver.theta_max])
    return {"share_of_min": np.mean(c < solver.theta_max), "unit_step": np.mean(1 / (2 * c + 1))}


@dataclass(frozen=True, kw_only=True)
class SummingSAGMU(nmf.SAGMU):
    """SAGMU as its formula reads: it adds up the whole table at every step. Its batches must be even."""

    def averaged(self, p: np.ndarray, m: np.ndarray, p_old: np.ndarray, m_old: np.ndarray, table: Table) -> Factors:
        p_mean, m_mean = (sum(terms) / len(terms) for terms in zip(*table.entries.values(), strict=True))
        return m + p_old + m_mean, p + m_old + p_mean


def reconstruction(
    data: Dataset, solver: Solver, rank: int, epochs: int, seed: int, columns: tuple[int, ...]
) -> dict[str, object]:
    """The fit WH to some columns."""
    r = nmf.factorize(data.matrix, rank, solver, max_epochs=epochs, tol=0, rng=seed)
    return {"status": str(r.status), "fitted": r.W @ r.H[:, list(columns)]}


def step_cost(solver: StochasticSolver, M: int, N: int, rank: int, seed: int) -> dict[str, object]:
    """The seconds of an epoch, over its inner steps, on a uniform random matrix."""
    r = nmf.factorize(np.random.default_rng(seed).random((M, N)), rank, solver, max_epochs=4, tol=0, rng=seed)
    return {"seconds": float(np.diff(r.history.seconds).min()) / -(-N // solver.batch_size)}
