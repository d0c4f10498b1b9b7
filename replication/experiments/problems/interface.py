"""All that the engine asks of a problem, whatever its kind."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from replication.core.driver import Limits
from replication.datasets import Dataset

# A run with one of these statuses gave no answer. It keeps its row, and its measures are empty.
FAILED = ("crashed", "diverged", "infeasible", "idle", "timed_out", "refused")
UNITS = ("epochs", "passes", "seconds")

Answer = dict[str, np.ndarray]
"""The factors W and H, or the solution x."""


@dataclass(frozen=True)
class Budget:
    unit: str
    limit: float

    def limits(self, tol: float) -> Limits:
        """The budget as the driver takes it."""
        if self.unit == "epochs":
            return Limits(int(self.limit), math.inf, tol)
        seconds, passes = (self.limit if unit == self.unit else math.inf for unit in ("seconds", "passes"))
        return Limits(2**62, seconds, tol, passes, is_budget=True)


class Score(NamedTuple):
    """What we compute ourselves from an answer."""

    objective: float
    error: float
    optimal: bool


@dataclass(frozen=True)
class Trace:
    """A run within its budget. `curve` has the columns epochs, passes, seconds and error, and starts at the start."""

    status: str
    message: str
    curve: np.ndarray
    answer: Answer
    objective: float
    passes_counted: bool

    @property
    def error(self) -> float:
        return float(self.curve[-1, 3])

    @property
    def seconds(self) -> float:
        return float(self.curve[-1, 2])


class Call(NamedTuple):
    """One public call of a solver, as a race makes it."""

    whole_seconds: float
    own_seconds: float
    score: float
    answer: Answer


Caller = Callable[[Any, int, Answer | None], Call]
"""It takes a solver, its iterations, and a start in place of the seed's."""


class Problem(Protocol):
    """One data set at one rank, or one QP. The seed gives the start, so all solvers share it."""

    counts_passes: ClassVar[bool]

    @property
    def starts(self) -> int:
        """A run is the best of so many, each with the whole budget."""

    def drawn(self, seed: int) -> AbstractContextManager["Problem"]:
        """The problem that this seed's run works on: any classes are drawn, and any terms are built."""

    def start(self, seed: int) -> Answer: ...

    def score(self, answer: Answer, seed: int) -> Score: ...

    def follow(self, solver: object, seed: int, budget: Budget) -> Trace:
        """Run a solver that can be stepped."""

    def caller(self, seed: int, target: float | None) -> Caller:
        """Prepare a race from this seed, so that only the solvers' calls are left to be timed."""

    def shown_to_metric(self, answer: Answer, seed: int) -> tuple[list[np.ndarray], Dataset | None]:
        """The arrays that a user's metric is called with, and the data behind them."""
