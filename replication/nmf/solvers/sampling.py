"""Fitting growing samples of the columns before the whole matrix. A few thousand of them decide most of W."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import ClassVar, Protocol, cast

import numpy as np
from scipy import linalg, sparse

from replication.core.checks import frozen
from replication.kernels.sweeps import sweep
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.in_memory import InMemory
from replication.matrices.matrix import Entries, Matrix
from replication.matrices.sampled import column_squares, columns_of
from replication.nmf.inputs import as_problem
from replication.nmf.objective import FLOAT32, FLOAT64, Fit
from replication.nmf.problem import NMFSolver, Problem, Reads
from replication.nmf.squared_error import RESOLUTION, GramFit

COLUMNS_PER_COMPONENT = 60  # These make the first sample.
GROWTH = 4
LEAST_RATIO = 40  # With fewer columns than this many first samples, sampling does not pay.
LARGEST_SHARE = 1 / 12  # No sample has more of the columns,
MOST_ENTRIES = 2**25  # or more entries.
WORK = 0.4  # Each sample is fitted for at most the cost of so many epochs on all columns,
FEWEST_EPOCHS, MOST_EPOCHS = 10, 150  # within these limits.
LEAST_GAIN = 0.001  # A component is exchanged only if that lowers a sample's loss by this share.
SWEEPS = 16
FILLING = 0.01  # Under a loss other than squared error, a zero of H starts at this share of its column's mean.


class Chooser(Protocol):
    def for_all_columns(self, problem: Problem) -> NMFSolver: ...


def first_size(shape: tuple[int, int], rank: int) -> int:
    return max(COLUMNS_PER_COMPONENT * rank, 2 * min(shape))


def pays(problem: Problem, rank: int) -> bool:
    """A sample stands for the whole only if its columns can be rescaled, as they can under a plain loss with β > 0."""
    (M, N), is_plain = problem.shape, problem.is_plain and not problem.masked and problem.beta > 0
    is_long = max(M, N) >= LEAST_RATIO * first_size(problem.shape, rank) and rank < min(M, N)
    return is_plain and is_long and problem.matrix.nonzero > 0 and (N > M or problem.matrix.can_be_transposed)


@dataclass(frozen=True)
class SamplesFirst:
    """The first epoch fits W to samples of the long side, and then H to all of V. The later ones read all columns."""

    chooser: Chooser

    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[object]:
        best, store = problem.scored(W, H), problem.matrix.store
        if problem.shape[1] > problem.shape[0]:
            fit = self._from_samples(problem, W, H, rng)
        else:
            transposed = replace(problem, matrix=problem.matrix.transposed(), reads=Reads())
            fit = self._from_samples(transposed, H.T, W.T, rng)
            problem.reads.columns += round(transposed.reads.columns * problem.shape[1] / problem.shape[0])
            fit = replace(fit, Wt=cast(np.ndarray, fit.H), H=fit.Wt)
        if fit.objective < best.objective:  # The caller's start may be better already.
            best, W, H = fit, fit.Wt.T, store.get(fit.H)
        yield best
        yield from self.chooser.for_all_columns(problem).iterates(replace(problem, start=replace(best)), W, H, rng)

    def _from_samples(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Fit:
        matrix, N = problem.matrix, problem.shape[1]
        sizes = _sizes(matrix, len(H))
        chances = _chances(matrix, sizes[0], len(H), rng)
        drawn = rng.choice(N, sizes[-1], p=chances)
        # With these scales, a sample's loss is in expectation a fixed multiple of the whole loss.
        scales = ((N * chances[drawn]) ** (-1 / problem.beta)).astype(matrix.dtype)
        sample = _scaled(columns_of(matrix, drawn), scales)
        problem.reads.columns += 2 * N  # One pass has found the chances, and one gives H.

        fit = Fit(W.T, H[:, drawn[: sizes[0]]] * scales[: sizes[0]], np.inf, exact=False)
        for size in sizes:
            V, epochs = sample[:, :size], min(max(int(WORK * N / size), FEWEST_EPOCHS), MOST_EPOCHS)
            descend = partial(self._fitted, problem, as_problem(V, len(H), loss=problem.beta), epochs, rng)
            fit = descend(fit.Wt, cast(np.ndarray, fit.H) if size == sizes[0] else _fitted_H(problem, fit.Wt, V))
            while (other := _with_a_missed_kind(V, fit, scales[:size])) is not None:
                trial = descend(other, _fitted_H(problem, other, V))
                if not trial.objective < (1 - LEAST_GAIN) * fit.objective:
                    break
                fit = trial
        return _with_all_columns(problem, frozen(np.ascontiguousarray(fit.Wt, matrix.dtype)))

    def _fitted(
        self, whole: Problem, part: Problem, epochs: int, rng: np.random.Generator, Wt: np.ndarray, H: np.ndarray
    ) -> Fit:
        """A sample's fit after so many epochs, with its factors in float64 and in the units of the whole."""
        part, units = replace(part, reads=Reads()), part.units
        fits = self.chooser.for_all_columns(part).iterates(part, units.scaled("W", Wt.T), units.scaled("H", H), rng)
        fit = cast(Fit, deque(islice(fits, epochs), maxlen=1)[0])
        whole.reads.columns += part.reads.columns
        W, H = units.restored("W", fit.Wt.T.astype(FLOAT64)), units.restored("H", np.asarray(fit.H, FLOAT64))
        return Fit(W.T, H, fit.objective, fit.exact)


def _with_a_missed_kind(V: Entries, fit: Fit, scales: np.ndarray) -> np.ndarray | None:
    """Wᵀ with the worst-fitted column in place of the weakest component, if that promises a better fit.

    A descent alone may never find a rare kind of column. Once W is zero in its rows, nothing draws a component to it.
    """
    Wt, H = fit.Wt, cast(np.ndarray, fit.H)
    G = Wt @ Wt.T
    errors = column_squares(InMemory(V)) - (H * (2 * (Wt @ V) - G @ H)).sum(axis=0)
    worst = int(np.argmax(errors / scales**2))
    column = V @ (np.arange(len(errors)) == worst)
    lacking = np.maximum(column - H[:, worst] @ Wt, 0)
    if not lacking.any():
        return None
    lacking /= np.linalg.norm(lacking)
    gain = np.square(np.maximum(lacking @ V - (Wt @ lacking) @ H, 0)).sum()
    if gain <= np.linalg.eigvals(G @ (H @ H.T)).real.min():  # No fit with one component fewer loses less than this.
        return None
    weakest = np.argmin((H * H).sum(axis=1) / np.maximum(linalg.pinvh(G, rtol=0).diagonal(), 1e-300))
    changed = Wt.copy()
    changed[weakest] = column * np.sqrt(G.diagonal().mean()) / np.linalg.norm(column)
    return changed


def _fitted_H(problem: Problem, Wt: np.ndarray, V: Entries) -> np.ndarray:
    return _coefficients(problem.beta, Wt @ Wt.T, Wt @ V)


def _sizes(matrix: DataMatrix, rank: int) -> list[int]:
    N, sizes = matrix.shape[1], [first_size(matrix.shape, rank)]
    while GROWTH * sizes[-1] <= N * min(LARGEST_SHARE, MOST_ENTRIES / matrix.stored):
        sizes.append(GROWTH * sizes[-1])
    return sizes


def _chances(matrix: DataMatrix, size: int, rank: int, rng: np.random.Generator) -> np.ndarray:
    """Half of a sample is drawn evenly, and half by what the usual directions leave unexplained in each column.

    A rare kind of column lies outside those directions, so it is drawn far more often than its numbers deserve.
    """
    N = matrix.shape[1]
    pilot = columns_of(matrix, rng.integers(N, size=size))
    directions = rng.standard_normal((matrix.shape[0], rank))
    for _ in range(3):
        directions = linalg.qr(pilot @ (pilot.T @ directions), mode="economic")[0]
    (unexplained,), total = matrix.store.run(_unexplained, [], np.ascontiguousarray(directions.T, matrix.dtype))
    return (1 / N + matrix.store.get(unexplained)[0] / total) / 2 if total else np.full(N, 1 / N)


def _scaled(V: Entries, scales: np.ndarray) -> Entries:
    return V * scales if isinstance(V, np.ndarray) else sparse.csc_array(V * scales)


def _coefficients(beta: float, G: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Nearly the least-squares H ≥ 0. The sweeps start from the positive part of the solution without bounds."""
    roots = np.sqrt(np.where(G.diagonal() > 0, G.diagonal(), np.inf))
    inverse = linalg.pinvh(G / np.outer(roots, roots), rtol=1e-6) / np.outer(roots, roots)
    B = B.astype(FLOAT32)
    H = sweep(G, B, np.maximum(inverse.astype(FLOAT32) @ B, 0), SWEEPS, shuffled=True)[0]
    return H if beta == 2 else np.maximum(H, FILLING * H.mean(axis=0))


def _with_all_columns(problem: Problem, Wt: np.ndarray) -> Fit:
    """W with its H. Under squared error the same pass gives the loss, unless too many of its digits cancel."""
    magnitude = problem.loss.magnitude(problem.matrix)
    (H,), sums = problem.matrix.store.run(partial(_solved, problem.beta), [], Wt)
    overlap, squared_norm = sums.tolist()
    loss = magnitude - overlap + squared_norm / 2
    if problem.beta != 2 or Wt.dtype != FLOAT64 or not loss > RESOLUTION[FLOAT64] * magnitude:
        return problem.score(Wt, H)
    return GramFit(Wt, H, loss, True, overlap, squared_error=2 * loss)


# The functions below are steps, which the store applies to each part of V.


def _unexplained(V: Matrix, directions: np.ndarray) -> tuple[list[np.ndarray], float]:
    along = V.times_V(directions)
    squares = np.maximum(column_squares(V) - np.einsum("kj,kj->j", along, along), 0).astype(FLOAT64)
    return [squares[None]], float(squares.sum())


def _solved(beta: float, V: Matrix, Wt: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    G, B = Wt @ Wt.T, V.times_V(Wt)
    H = frozen(_coefficients(beta, G, B).astype(Wt.dtype))
    return [H], np.array([np.vdot(B, H), np.vdot(G, H @ H.T)])
