"""Terms as a problem holds them: prepared for its matrix, added up, and converted to its units.

Factors have K rows here, so W is given as Wᵀ. The terms themselves see W, and the caller's units.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import numpy as np

from replication.core.checks import frozen
from replication.core.errors import InputError
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.entries import converted
from replication.matrices.matrix import Matrix
from replication.matrices.stores import Handle
from replication.nmf.objective import FLOAT64, Derivatives, FactorName, Fit, Gradient
from replication.nmf.term import Term, involves
from replication.nmf.terms import describe
from replication.nmf.units import Units, times_power_of_two


@dataclass(frozen=True, eq=False)
class Terms:
    """A sum of terms. It is false if there are none, and iterating over it gives the prepared terms."""

    prepared: tuple[Term, ...] = ()
    names: tuple[str, ...] = ()
    V: Any = None
    units: Units = field(default_factory=Units)

    @classmethod
    def of(cls, terms: Sequence[Term], matrix: DataMatrix, units: Units) -> "Terms":
        if not terms:
            return cls()
        assert matrix.entries is not None
        V = converted(matrix.entries, FLOAT64, -matrix.exponent)
        prepared, names = tuple(term.prepared(V) for term in terms), tuple(map(describe, terms))
        for name, term in zip(names, prepared, strict=True):
            if not isinstance(term, Term):
                raise InputError(f"`prepared` of {name} returned {term!r}. It must return the term to use.")
            if not (involves(term, "W") or involves(term, "H")):
                raise InputError(f"{name} states no gradient. Give it the method parts_in_H, parts_in_W or both.")
        return cls(prepared, names, V, units)

    def __bool__(self) -> bool:
        return bool(self.prepared)

    def __getitem__(self, index: int) -> Term:
        return self.prepared[index]

    def __iter__(self) -> Iterator[Term]:
        return iter(self.prepared)

    def acting_on(self, factor: FactorName) -> dict[int, Term]:
        """The terms that have parts in this factor, by their position."""
        return {index: term for index, term in enumerate(self.prepared) if involves(term, factor)}

    def value(self, Wt: np.ndarray, H: np.ndarray) -> float:
        arguments, total = self._arguments(Wt, H), 0.0
        for name, term in zip(self.names, self.prepared, strict=True):
            value = term.value(*arguments)
            if np.ndim(value) or np.asarray(value).dtype.kind not in "iuf":
                raise InputError(f"The value of {name} is not one real number. Return the sum over its entries.")
            total += float(value)
        return float(times_power_of_two(total, -self.units.objective))

    def gradient(self, Wt: np.ndarray, H: np.ndarray, factor: FactorName) -> Gradient:
        """The sum of the terms' gradients in Wᵀ or in H."""
        arguments, shape = self._arguments(Wt, H), Wt.T.shape if factor == "W" else H.shape
        P, Q = np.zeros(shape), np.zeros(shape)
        for index, term in self.acting_on(factor).items():
            parts = (term.parts_in_W if factor == "W" else term.parts_in_H)(*arguments)
            for total, part in zip((P, Q), checked_parts(parts, self.names[index], factor, shape), strict=True):
                total += part
        if exponent := (self.units.W if factor == "W" else self.units.H) - self.units.objective:
            P, Q = times_power_of_two(P, exponent), times_power_of_two(Q, exponent)
        return Gradient(Q.T, P.T) if factor == "W" else Gradient(Q, P)

    def derivatives(self, Wt: np.ndarray, H: np.ndarray, factor: FactorName) -> Derivatives:
        gradient = self.gradient(Wt, H, factor)
        curvature = estimated_curvature(gradient, Wt if factor == "W" else H)
        return Derivatives(gradient.positive, gradient.negative, curvature)

    def _arguments(self, Wt: np.ndarray, H: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        W, H = Wt.T.astype(FLOAT64, copy=False), H.astype(FLOAT64, copy=False)
        return self.V, frozen(self.units.restored("W", W)), frozen(self.units.restored("H", H))


def checked_parts(parts: Any, name: str, factor: FactorName, shape: tuple[int, ...]) -> list[np.ndarray]:
    """P and Q as arrays of the factor's shape. A number, a row or a column stands for its repetition."""
    try:
        P, Q = parts if isinstance(parts, tuple | list) else ()
        arrays = [np.asarray(part, FLOAT64) for part in (P, Q)]
        repeated = [np.broadcast_to(part, shape) for part in arrays]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"parts_in_{factor} of {name} must return a pair (P, Q) of arrays with {factor}'s shape, {shape}."
        ) from error
    for letter, part in zip("PQ", arrays, strict=True):
        if (least := part.min()) < 0:
            raise InputError(
                f"{letter} in parts_in_{factor} of {name} has a negative entry, {least:g}. Both parts must be >= 0, so "
                "move what is negative to the other one."
            )
    return repeated


def estimated_curvature(gradient: Gradient, X: np.ndarray) -> np.ndarray:
    """About the second derivative in each entry, from nothing but the two parts of the gradient.

    The plain update assumes the curvature Q/X. That grows without bound as an entry nears zero, which is why the update
    can hardly leave zero. So it is capped here, at twice what is usual in the entry's row and column.
    """
    size = np.maximum(gradient.positive, gradient.negative)
    if not (size.any() and X.any()):
        return np.zeros(X.shape)
    overall = size.sum() / X.sum()
    rows, columns = (_ratio(size.sum(axis, keepdims=True), X.sum(axis, keepdims=True), overall) for axis in (1, 0))
    cap = 2 / overall * rows * columns
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.fmin(size / X, cap)


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


@dataclass(frozen=True)
class TermLoss:
    """A term in the place of the loss. The methods are those of `objective.Loss`."""

    term: Terms
    size: float

    beta: ClassVar[float] = math.nan

    @classmethod
    def of(cls, term: Term, matrix: DataMatrix, units: Units, rank: int) -> "TermLoss":
        terms = Terms.of([term], matrix, units)
        if not (terms.acting_on("W") and terms.acting_on("H")):
            raise InputError(f"{terms.names[0]} has parts in only one factor, so it is no loss. Give it in terms.")
        entry = math.sqrt(matrix.typical_entry / rank) / 2
        with np.errstate(all="ignore"):
            poor_fit = terms.value(*(np.full((rank, length), entry) for length in matrix.shape))
        return cls(terms, abs(poor_fit) if math.isfinite(poor_fit) else 0.0)

    def score(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> Fit:
        return Fit(Wt, H, self.exact_value(matrix, Wt, H), True)

    def exact_value(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
        return self.term.value(Wt, cast(np.ndarray, H))

    def magnitude(self, matrix: DataMatrix) -> float:
        return self.size

    def gradient(self, V: Matrix, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Gradient:
        return self.term.gradient(Wt, H, name)

    def derivatives(self, V: Matrix, Wt: np.ndarray, H: np.ndarray) -> tuple[Derivatives, Derivatives]:
        return self.term.derivatives(Wt, H, "W"), self.term.derivatives(Wt, H, "H")
