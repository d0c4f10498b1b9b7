"""The loop that the stochastic multiplicative updates share. Equation numbers are Shi and Bai's."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar, cast

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import SearchRanges
from replication.matrices.matrix import Entries
from replication.nmf.problem import Factors, Problem
from replication.nqp.solvers.multiplicative import simple_update

Memory = TypeVar("Memory")
Schedule = Iterator[Iterable[tuple[int, np.ndarray]]]
"""For each epoch, the number and the columns of each of its batches."""
BATCH_SIZES = {"low": 10, "high": 4000, "log": True, "integer": True}
STEP_RATIOS = {"low": 0.1, "high": 1.0, "log": True}
SMALLEST_FACTOR = 0.1  # A step with α above 1 multiplies an entry of W by at least this.
LONG_STEP_CAVEAT = (
    f"A step ratio above 1 is our extension of the published rule: the factor is kept at {SMALLEST_FACTOR} or more."
)


@dataclass(frozen=True)
class Batch(Generic[Memory]):
    """What one step of a stochastic multiplicative update is given: b columns of V, and the factors.

    `StochasticMU.estimate` receives it. The arrays must not be changed.

    Attributes
    ----------
    number : int
        The number of the batch, counted from 0 in each pass.
    columns : ndarray of int, of shape (b,)
        The positions of its columns in V.
    v : ndarray or sparse array, of shape (M, b)
        Those columns of V.
    h : ndarray of shape (K, b)
        Their coefficients, which have just been updated.
    W : ndarray of shape (M, K)
        The present W.
    memory : object
        What `StochasticMU.start_epoch` returned for this epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import nmf
    >>> v, h, W = np.array([[3.0], [4.0]]), np.array([[2.0]]), np.ones((2, 1))
    >>> p, m = nmf.Batch(number=0, columns=np.array([0]), v=v, h=h, W=W, memory=None).sums()
    >>> p.tolist(), m.tolist()
    ([[4.0], [4.0]], [[6.0], [8.0]])
    """

    number: int
    columns: np.ndarray
    v: Entries
    h: np.ndarray
    W: np.ndarray
    memory: Memory

    def sums(self) -> Factors:
        """Compute the two parts of the batch's gradient in W, which is p − m.

        Returns
        -------
        p, m : ndarray of shape (M, K)
            p = Whhᵀ and m = vhᵀ, as new arrays.
        """
        return self._terms(self.W, self.h, 1.0)

    def means(self) -> Factors:
        """Compute the two parts of the batch's gradient in W, for each of its b columns on average.

        Returns
        -------
        p, m : ndarray of shape (M, K)
            Whhᵀ/b and vhᵀ/b, as new arrays.
        """
        return self.means_at(self.W, self.h)

    def means_at(self, W: np.ndarray, h: np.ndarray) -> Factors:
        """Compute `means` for the same columns of V at other factors, such as those of a snapshot.

        Parameters
        ----------
        W : ndarray of shape (M, K)
            The other W.
        h : ndarray of shape (K, b)
            The other coefficients of these columns.

        Returns
        -------
        p, m : ndarray of shape (M, K)
            Whhᵀ/b and vhᵀ/b, as new arrays.
        """
        return self._terms(W, h, 1 / len(self.columns))

    def _terms(self, W: np.ndarray, h: np.ndarray, weight: float) -> Factors:
        # W is stored by columns. The products are formed transposed, so that the results are stored as it is.
        weighted = weight * h
        return ((weighted @ h.T) @ W.T).T, (weighted @ self.v.T).T


@dataclass(frozen=True, kw_only=True)
class StochasticMU(ABC, Generic[Memory]):
    """The base class of the stochastic multiplicative updates, which change W after each batch of columns.

    For each batch v of b columns of V, with its coefficients h, the loop sets::

        h ← h ⊙ Wᵀv ⊘ WᵀWh
        W ← W ⊙ (1 − α + α P ⊘ Q)

    ⊙ and ⊘ act entry by entry, and Q − P estimates the gradient in W. A subclass supplies `estimate`, which gives P and
    Q. One that remembers something between steps also supplies `start_epoch`. These solvers take only squared error,
    without a mask, penalties or constraints.

    Parameters
    ----------
    batch_size : int, default 20
        The number b of columns in a step. Single columns fail on real data, and sparse data needs large batches.
    sampling : {"shuffle", "cyclic", "uniform"}, default "shuffle"
        The order of the columns: a new one for each pass, always their own, or draws with replacement.
    step_ratio : float, default 1
        The first α. The papers take it from (0, 1]. **A larger one is our extension**: 1 − α + α P ⊘ Q can then be
        negative, so it is clipped below at 0.1.
    decay : float, default 1
        The factor ρ in (0, 1] by which α is multiplied after each epoch.
    h_repeats : int, default 1
        The number of updates of h in a step.
    even_batches : bool, default False
        Whether to share the columns evenly among the ⌈N/b⌉ batches. Otherwise the last has what is left over, and if
        that is a column or two, its step undoes much of the epoch's work.

    Examples
    --------
    This is SMU with half its step:

    >>> from replication import datasets, nmf
    >>> class DampedSMU(nmf.StochasticMU):
    ...     def estimate(self, batch):
    ...         p, m = batch.sums()
    ...         return m + p, 2 * p
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, DampedSMU(batch_size=10), max_epochs=20).relative_error < 0.3
    True
    """

    batch_size: int = 20
    sampling: str = "shuffle"
    step_ratio: float = 1.0
    decay: float = 1.0
    h_repeats: int = 1
    even_batches: bool = False

    search_ranges: ClassVar[SearchRanges] = {
        "batch_size": BATCH_SIZES,
        "step_ratio": STEP_RATIOS,
        "decay": {"low": 0.84, "high": 1.0},
        "h_repeats": [1, 3, 10],
    }

    def __post_init__(self) -> None:
        checks.integer("batch_size", self.batch_size, 1)
        checks.choice("sampling", self.sampling, ("shuffle", "cyclic", "uniform"))
        checks.number("step_ratio", self.step_ratio, 0, above=True)
        checks.number("decay", self.decay, 0, 1, above=True)
        checks.integer("h_repeats", self.h_repeats, 1)
        if not isinstance(self.even_batches, bool):
            raise InputError(f"even_batches is {self.even_batches!r}. Give True or False.")

    @property
    def caveat(self) -> str | None:
        """The sentence that marks the results of the extension."""
        return LONG_STEP_CAVEAT if self.step_ratio > 1 else None

    @abstractmethod
    def estimate(self, batch: Batch[Memory]) -> Factors:
        """Estimate the gradient in W from one batch, as Q − P.

        Parameters
        ----------
        batch : Batch
            The columns of this step, with the factors.

        Returns
        -------
        P, Q : ndarray of shape (M, K)
            The two parts, with P ≥ 0 and Q > 0.
        """

    def start_epoch(self, problem: Problem, W: np.ndarray, H: np.ndarray, memory: Memory | None) -> Memory:
        """Prepare what the method remembers during an epoch, such as a snapshot.

        Parameters
        ----------
        problem : Problem
            The problem, through which V can be read.
        W, H : ndarray
            The factors as the epoch starts, of shapes (M, K) and (K, N). The loop changes them, so copy what you keep.
        memory : object or None
            What this method returned for the last epoch, or None before the first.

        Returns
        -------
        object
            What each batch of this epoch carries as its `memory`. By default it is the `memory` that was given.
        """
        return cast(Memory, memory)

    def iterates(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator, every_step: bool = False
    ) -> Iterator[Factors]:
        """Yield (W, H) after each epoch, or after each inner step. The same arrays are yielded every time."""
        floor = problem.floor
        W, H = np.maximum(W, floor, order="F"), np.maximum(H, floor, order="F")
        ratio = np.empty_like(W)
        alpha, memory = self.step_ratio, None
        for batches in self.schedule(H.shape[1], rng):
            memory = self.start_epoch(problem, W, H, memory)
            for number, columns in batches:
                v = problem.columns(columns)
                h = H[:, columns] = self.update_h(W.T @ W, W.T @ v, H[:, columns], floor)
                # A batch of zero columns has h = 0 and says nothing about W, so it makes no step. SMU's P ⊘ Q would be
                # 0/0, and the other methods would repeat an old gradient until they overshoot. Looking at h first
                # only saves time, since it is far smaller than v.
                if h.max() > floor or v.max() > 0:
                    P, Q = self.estimate(Batch(number, columns, v, h, W, memory))
                    _update_W(W, np.divide(P, Q, out=ratio), alpha, floor)
                if every_step:
                    yield W, H
            alpha *= self.decay  # (16)
            if not every_step:
                yield W, H

    def update_h(self, WtW: np.ndarray, Wtv: np.ndarray, h: np.ndarray, floor: float) -> np.ndarray:
        for _ in range(self.h_repeats):
            h = np.maximum(simple_update(h, Wtv, WtW @ h), floor)  # (9)
        return h

    def schedule(self, N: int, rng: np.random.Generator) -> Schedule:
        while True:
            yield enumerate(self.split(self.order(N, rng)))

    def order(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` draws from range(count), as `sampling` says."""
        if self.sampling == "uniform":
            return rng.integers(count, size=count)
        return rng.permutation(count) if self.sampling == "shuffle" else np.arange(count)

    def split(self, order: np.ndarray) -> list[np.ndarray]:
        """Batches in rising order and without repeats. The last may be short, unless they are to be even."""
        firsts = range(0, len(order), self.batch_size)
        parts = np.array_split(order, len(firsts) if self.even_batches else firsts[1:])
        return [np.unique(part) for part in parts]

    def safer_settings(self, N: int) -> dict[str, object]:
        """Settings to use after these have diverged on N columns.

        The error of a step grows with the number of steps that came since a column was last seen, and on sparse data
        with the number of rows that its batch leaves empty. A few large batches and a shorter step cure both.
        """
        batch_size = math.ceil(N / 3)
        if self.batch_size >= batch_size and self.step_ratio <= 0.3:
            return {"batch_size": N, "step_ratio": self.step_ratio / 2}
        return {"batch_size": max(batch_size, self.batch_size), "step_ratio": min(0.3, self.step_ratio)}

    def remedy(self, N: int) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.safer_settings(N).items())
        return f"The steps are too long for this data. Give the solver the settings {settings}, or use solver='auto'."


def _update_W(W: np.ndarray, ratio: np.ndarray, alpha: float, floor: float) -> None:
    """W ← max(W ⊙ (1 − α + α ratio), floor). It works in place, since new arrays would cost more than the sums."""
    if alpha != 1:
        ratio *= alpha
        ratio += 1 - alpha
    if alpha > 1:  # This is our extension. Up to α = 1 the factor cannot be negative, and is left as published.
        np.maximum(ratio, SMALLEST_FACTOR, out=ratio)
    W *= ratio
    np.maximum(W, floor, out=W)
