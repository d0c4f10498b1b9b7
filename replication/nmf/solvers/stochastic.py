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
    """What a method knows at one step. The arrays must not be changed."""

    number: int
    columns: np.ndarray  # These are the b indices of the batch's columns.
    v: Entries  # This is V[:, columns], of shape (M, b).
    h: np.ndarray  # These are the coefficients of v, of shape (K, b), and they have just been updated.
    W: np.ndarray
    memory: Memory  # This is what `start_epoch` returned.

    def sums(self) -> Factors:
        """p = Whhᵀ and m = vhᵀ, as new arrays of W's shape. The batch's gradient in W is p − m."""
        return self._terms(self.W, self.h, 1.0)

    def means(self) -> Factors:
        """p/b and m/b."""
        return self.means_at(self.W, self.h)

    def means_at(self, W: np.ndarray, h: np.ndarray) -> Factors:
        """p/b and m/b of the same columns of V at other factors, such as those of a snapshot."""
        return self._terms(W, h, 1 / len(self.columns))

    def _terms(self, W: np.ndarray, h: np.ndarray, weight: float) -> Factors:
        # W is stored by columns. The products are formed transposed, so that the results are stored as it is.
        weighted = weight * h
        return ((weighted @ h.T) @ W.T).T, (weighted @ self.v.T).T


@dataclass(frozen=True, kw_only=True)
class StochasticMU(ABC, Generic[Memory]):
    """The base of the stochastic multiplicative updates. A subclass supplies `estimate`, which gives P and Q.

    For each batch v of columns, with coefficients h, the loop sets h ← h ⊙ Wᵀv ⊘ WᵀWh and then
    W ← W ⊙ (1 − α + α P ⊘ Q). A method that remembers something between steps also supplies `start_epoch`.

    Parameters
    ----------
    batch_size : columns in a step. Single columns fail on real data, and sparse data needs large batches.
    sampling : "shuffle" (a new order for each pass), "cyclic" or "uniform" (with replacement).
    step_ratio : the first α. The papers take it from (0, 1]. **A larger one is our extension**: 1 − α + α P ⊘ Q can
        then be negative, so it is clipped below at 0.1.
    decay : ρ, by which α is multiplied after each epoch.
    h_repeats : updates of h in a step.
    even_batches : share the columns evenly among the ⌈N/b⌉ batches. Otherwise the last has what is left over, and if
        that is a column or two, its step undoes much of the epoch's work.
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
        """P ≥ 0 and Q > 0, both of W's shape, such that Q − P estimates the gradient in W."""

    def start_epoch(self, problem: Problem, W: np.ndarray, H: np.ndarray, memory: Memory | None) -> Memory:
        """What this epoch's batches will carry as `memory`, given the last epoch's. At first that is None."""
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
