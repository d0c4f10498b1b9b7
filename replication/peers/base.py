"""What all peers share: the check that their library is installed, and the setting of those that iterate."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from replication import nmf
from replication.core import checks
from replication.core.errors import InputError, MissingExtra
from replication.core.warnings import warn
from replication.nqp.forms import QPMatrix
from replication.nqp.problem import Problem

NO_BOUND = 1e20  # Files of QPs write a number at least this large for an absent bound.


@dataclass(frozen=True)
class Peer:
    """A solver that makes one call to another library, and yields the answer as it came."""

    library: ClassVar[str]
    """The name by which pip installs it."""
    module: ClassVar[str]
    """The name by which Python imports it."""
    citation: ClassVar[str]
    in_extra: ClassVar[bool] = True
    """Whether the `peers` extra installs it."""

    def __post_init__(self) -> None:
        if find_spec(self.module) is None:
            extra = """ (or, in the project's folder and for all the peers: pip install ".[peers]")"""
            raise MissingExtra(
                f"This solver needs {self.library}, which is not installed. Run: pip install {self.library}"
                f"{extra if self.in_extra else ''}"
            )


@dataclass(frozen=True)
class IterativePeer(Peer):
    """A peer that runs for `iterations` iterations, with its own stopping rules turned off.

    It cannot be stepped, so a study draws its curve by starting it again with more iterations each time.
    """

    iterations: int = 200

    restarted: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("iterations", self.iterations, 1, 2**31 - 1)


@dataclass(frozen=True)
class Scaled:
    """A QP in units in which its largest curvature and its ordinary slope are near 1, as peers' tolerances assume.

    The arrays are new. A bound that is as good as absent is infinite, since a far one would spoil a peer's own scaling.
    """

    A: QPMatrix
    b: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    B: np.ndarray
    c: np.ndarray
    unit: float
    """A solution is this multiple of the peer's answer."""

    @classmethod
    def of(cls, problem: Problem) -> "Scaled":
        unit, slope = (2.0 ** math.frexp(each)[1] for each in (problem.typical_x, problem.typical_gradient))
        lower = np.where(problem.lower <= -NO_BOUND, -np.inf, problem.lower)
        upper = np.where(problem.upper >= NO_BOUND, np.inf, problem.upper)
        sizes = np.abs(problem.B).max(axis=1)
        equalities = problem.B / sizes[:, None], problem.c / sizes / unit
        return cls(problem.A * (unit / slope), problem.b / slope, lower / unit, upper / unit, *equalities, unit)


def report_failure(peer: str, own_status: str) -> None:
    warn(f"{peer} reports {own_status!r}, so its answer is not to be trusted. Compare it with that of solver='auto'.")


def as_elastic_net(problem: nmf.Problem) -> tuple[list[float], float]:
    """The penalty as other libraries take it: l1 + l2 for W and for H, and one share of l1 in both of these sums."""
    weights = [l1 + l2 for l1, l2 in zip(problem.l1, problem.l2, strict=True)]
    shares = [l1 / weight for l1, weight in zip(problem.l1, weights, strict=True) if weight] or [0.0]
    if not math.isclose(min(shares), max(shares)):
        raise InputError("This peer has one ratio of l1 to l2 for both factors. Give them the same, or use 'auto'.")
    return weights, shares[0]
