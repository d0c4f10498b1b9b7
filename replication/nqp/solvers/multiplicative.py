"""The multiplicative update of Sha, Lin, Saul and Lee. Equation numbers are those of the post that summarises them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.sparse.linalg import LinearOperator

from replication.core.errors import InputError
from replication.nqp.forms import QPMatrix, shows_negative_entry
from replication.nqp.problem import Problem
from replication.nqp.roots import falling_root
from replication.nqp.solvers.nonnegative_multiplicative import nonnegative_product, simple_update
from replication.nqp.solvers.offsets import Offsets, require_finite_lower

__all__ = ["MU", "general_update", "simple_update"]


def general_update(x: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """(11): x ⊙ (−b + √(b² + 4ac)) ⊘ 2a. Where b > 0 that cancels, so the equal form 2c ⊘ (b + √…) is used."""
    root = np.hypot(b, 2 * np.sqrt(a) * np.sqrt(c))
    top, bottom = np.where(b > 0, 2 * c, root - b), np.where(b > 0, b + root, 2 * a)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # a zero row with b < 0 goes to its bound
        return np.where((x > 0) & (top > 0), x / bottom * top, 0.0)


@dataclass(frozen=True)
class MU:
    """Sha, Lin, Saul and Lee's multiplicative update for a quadratic program, the solver "mu".

    A is split as A⁺ − A⁻, into its positive entries and the sizes of its negative ones. With a = A⁺x and c = A⁻x, a
    step is equation (11) of the post that summarises their paper::

        x ← x ⊙ (−b + √(b² + 4ac)) ⊘ 2a

    All operations act entry by entry. The update needs no step size, and never raises the objective.

    Parameters
    ----------
    nonnegative : bool, default False
        Declares that A has no negative entry, as a blur has none. An operator needs this, since A⁺ and A⁻ cannot be
        found from its products. A⁺ is then A itself and A⁻ is zero, and a step takes one product.

    Notes
    -----
    x is clipped at its upper bound. Under a lower bound, which must be finite, the update is applied to x − lower. It
    takes one equality eᵀx = t: each step then uses b + λe for b, with the λ that makes the new x satisfy it.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, -1], [-1, 2]], [-3, 0], nqp.MU()).x.round(4)
    array([2., 1.])
    """

    nonnegative: bool = field(default=False, kw_only=True)

    citation: ClassVar[str] = "sha2007"
    monotone: ClassVar[bool] = True
    accepts_equality: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.nonnegative, bool | np.bool_):
            raise InputError(f"nonnegative is {self.nonnegative!r}. Give True or False.")

    @property
    def accepts_operator(self) -> bool:
        return self.nonnegative

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        times_parts = _times_parts(problem.A)
        offsets, multiplier = Offsets(problem, x), 0.0
        while True:
            y = offsets.y
            a, c = times_parts(y)  # (10)
            if problem.equality_row is None:
                y = general_update(y, a, offsets.b, c)  # (11)
            else:
                y, multiplier = _on_equality(problem, problem.equality_row, offsets, a, c, multiplier)
            yield offsets.move_to(y)

    def check(self, problem: Problem) -> None:
        require_finite_lower(problem)
        if self.nonnegative and shows_negative_entry(problem.A):
            raise InputError(
                "A was declared nonnegative, but it has a negative entry. Pass a dense or a sparse matrix to "
                "solver='mu', or use solver='auto'."
            )


def _times_parts(A: QPMatrix) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """The function y ↦ (A⁺y, A⁻y). An operator has been declared nonnegative."""
    if isinstance(A, LinearOperator):
        return lambda y: (nonnegative_product(A, y), np.zeros(len(y)))
    A_plus, A_minus = _positive_part(A), _positive_part(-A)  # (7)
    return lambda y: (A_plus @ y, A_minus @ y)


def _positive_part(A: QPMatrix) -> QPMatrix:
    return np.maximum(A, 0) if isinstance(A, np.ndarray) else A.maximum(0)


def _on_equality(
    problem: Problem, equality_row: np.ndarray, offsets: Offsets, a: np.ndarray, c: np.ndarray, guess: float
) -> tuple[np.ndarray, float]:
    """The update (11) with b + λ·`equality_row` for b, and the λ that meets the equality. `guess` is the last λ."""
    y, b, target = offsets.y, offsets.b, problem.equality_target - equality_row @ offsets.origin
    size = float(np.max(a + c + np.abs(b))) or 1.0
    # A variable with a zero row would jump between its bounds as λ varies. Adding the same amount to a and c leaves
    # the gradient as it is and only shortens the step, so the update still descends.
    damping = np.where(problem.curved, 0.0, size)

    def updated(multiplier: float) -> np.ndarray:
        return np.minimum(general_update(y, a + damping, b + multiplier * equality_row, c + damping), offsets.upper)

    involved = equality_row != 0
    scale = float(np.median((a + c + damping + np.abs(b))[involved] / np.abs(equality_row[involved]))) or 1.0
    multiplier = falling_root(lambda value: equality_row @ updated(value) - target, guess, scale)
    return updated(multiplier), multiplier
