"""What the gradient baselines share: a step η, whose default comes from the norm of A."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nqp.forms import QPMatrix, as_dense
from replication.nqp.lanczos import ritz_values
from replication.nqp.problem import Problem

LANCZOS_PRODUCTS = 60  # They find the norm to about 0.1%, from below.
MOST_DENSE = 200  # Up to this many variables, finding all the eigenvalues costs less than the Lanczos method.


def spectral_norm(A: QPMatrix) -> float:
    """‖A‖₂ of a symmetric semidefinite matrix, which is its largest eigenvalue."""
    n = A.shape[0]
    if isinstance(A, np.ndarray) or n <= MOST_DENSE:
        # SciPy's routine would hold the interpreter lock, and so delay Ctrl-C.
        return float(np.linalg.eigvalsh(as_dense("A", A))[-1]) if n else 0.0
    return float(ritz_values(A, np.ones(n), LANCZOS_PRODUCTS)[-1])


@dataclass(frozen=True)
class GradientMethod:
    """η is `step_multiple` times `step`. Leave `step` out to get a multiple of the default, which suits any scale."""

    step: float | None = None
    _: KW_ONLY
    step_multiple: float = 1.0

    citation: ClassVar[str] = "sha2007"
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    accepts_operator: ClassVar[bool] = True
    search_ranges: ClassVar[SearchRanges] = {"step_multiple": {"low": 0.25, "high": 4.0, "log": True}}

    def __post_init__(self) -> None:
        if self.step is not None:
            checks.number("step", self.step, 0, above=True)
        checks.number("step_multiple", self.step_multiple, 0, above=True)

    def default_step(self, problem: Problem, x0: np.ndarray) -> float:
        return 1 / (spectral_norm(problem.A) or problem.typical_gradient)

    def eta(self, problem: Problem, x0: np.ndarray) -> float:
        return self.step_multiple * (self.step or self.default_step(problem, x0))
