"""The NMF problem as a solver sees it: a matrix, a loss, a penalty, further terms and constraints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.core.errors import InputError
from replication.core.solvers import Solver
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Entries, Matrix
from replication.matrices.stores import Handle
from replication.nmf.divergence import name_of
from replication.nmf.objective import Constraints, FactorName, Fit, Gradient, Loss, Penalty
from replication.nmf.squared_error import Coefficients, Products, SquaredError
from replication.nmf.term import Parts
from replication.nmf.term_sums import TermLoss, Terms
from replication.nmf.units import Units, times_power_of_two

Factors = tuple[np.ndarray, np.ndarray]
Rule = Callable[..., Sequence[np.ndarray]]


@dataclass
class Reads:
    """How much of V a solver has read."""

    columns: int = 0
    took_whole: bool = False


@dataclass(frozen=True)
class StoredH:
    """H in the matrix's store, as a solver may yield it."""

    values: Handle


@dataclass(frozen=True)
class Problem:
    """The NMF problem as a solver is given it: minimise loss(V, WH) plus any penalty and terms, under the constraints.

    `factorize` builds it and passes it to the solver's `iterates`. A solver reads V through `WtV`, `VHt` and `columns`,
    which count its passes over the data. It may take `V` as a whole instead, but then its passes cannot be counted. A
    solver that declares `accepts_terms` reads the whole objective through `parts_in_H`, `parts_in_W` and `objective`.

    Data and fixed columns of extreme size have been divided by powers of two, and the start and the penalties' weights
    have been changed to match. A solver is given a mask, another loss, a penalty, a constraint, weights or terms only
    if it declares that it accepts them.

    Attributes
    ----------
    V : ndarray or sparse array, of shape (M, N)
        The whole matrix, read-only. It is zero where it was not observed.
    shape : tuple of int
        (M, N).
    beta : float
        The β of the divergence: 2 for squared error, 1 for Kullback–Leibler, 0 for Itakura–Saito, and NaN for a term.
    l1, l2 : tuple of float
        The weights of the penalties, as pairs (on W, on H).
    mask : ndarray of bool or None
        True where V was observed, or None if it was everywhere.
    weights : ndarray, sparse array or None
        The weight of each entry, up to a common factor. `WtV`, `VHt` and the parts are then weighted, and `V` is not.
    fixed_columns : int
        How many of the first columns of W must stay as they are in the start.
    sum_to_one : bool
        Whether each column of H must sum to 1, as it does in the start.
    signed_W : bool
        Whether V and W may have either sign.
    terms : iterable of Term
        The terms that are added to the loss, prepared for this matrix.
    floor : float
        A positive size that is negligible for an entry of a factor, at the scale of the data.

    Examples
    --------
    This solver is Lee and Seung's update:

    >>> from replication import nmf
    >>> class LeeSeung:
    ...     def iterates(self, problem, W, H, rng):
    ...         while True:
    ...             H = H * problem.WtV(W) / (W.T @ W @ H)
    ...             W = W * problem.VHt(H) / (W @ H @ H.T)
    ...             yield W, H
    >>> nmf.factorize([[1, 2], [3, 6]], 1, LeeSeung()).relative_error < 1e-6
    True
    """

    matrix: DataMatrix
    loss: Loss = field(default_factory=SquaredError)
    penalty: Penalty = field(default_factory=Penalty)
    constraints: Constraints = field(default_factory=Constraints)
    units: Units = field(default_factory=Units)
    start: Fit | None = None
    reads: Reads = field(default_factory=Reads)
    terms: Terms = field(default_factory=Terms)

    @property
    def shape(self) -> tuple[int, int]:
        """(M, N)."""
        return self.matrix.shape

    @property
    def beta(self) -> float:
        """The β of the loss: 2 for squared error, 1 for Kullback–Leibler, 0 for Itakura–Saito and NaN for a term."""
        return self.loss.beta

    @property
    def l1(self) -> tuple[float, float]:
        """The weights of ΣW and of ΣH in the objective."""
        return self.penalty.on_W.l1, self.penalty.on_H.l1

    @property
    def l2(self) -> tuple[float, float]:
        """The weights of ½‖W‖² and of ½‖H‖² in the objective."""
        return self.penalty.on_W.l2, self.penalty.on_H.l2

    @property
    def fixed_columns(self) -> int:
        """How many of the first columns of W must stay as they are in the start."""
        return self.constraints.fixed_columns

    @property
    def sum_to_one(self) -> bool:
        """Whether each column of H must sum to 1, as it does in the start."""
        return self.constraints.sum_to_one

    @property
    def signed_W(self) -> bool:
        """Whether V and W may have either sign."""
        return self.constraints.signed_W

    @property
    def loss_name(self) -> str | float:
        """The name of the loss with its settings, or else its β."""
        return self.loss.term.names[0] if isinstance(self.loss, TermLoss) else name_of(self.beta)

    @property
    def has_terms(self) -> bool:
        """Whether a term is added to the loss, or is the loss."""
        return bool(self.terms) or isinstance(self.loss, TermLoss)

    @property
    def is_plain(self) -> bool:
        """Whether there is no penalty or term, and only the constraint W, H ≥ 0. The scales are then arbitrary."""
        return not (self.penalty or self.has_terms or self.fixed_columns or self.sum_to_one or self.signed_W)

    @property
    def weights(self) -> Entries | None:
        """The weight of each entry in the loss, up to a common factor, or None if the observed ones count alike."""
        return self.matrix.masked.weights if self.matrix.masked else None

    @property
    def masked(self) -> bool:
        """Whether some entries of V were not observed, or the entries have weights."""
        return self.matrix.masked is not None

    @property
    def mask(self) -> np.ndarray | None:
        """True where V was observed, or None if it was everywhere. A sparse mask is made dense for this."""
        return self.matrix.masked.mask if self.matrix.masked else None

    @property
    def floor(self) -> float:
        """A positive size that is negligible for an entry of a factor, at the scale of the data."""
        return self.matrix.floor

    def floor_of(self, name: FactorName) -> float:
        """As `floor`, but with `sum_to_one` the entries of H have the size 1 and those of W the size of V's."""
        if not self.sum_to_one:
            return self.floor
        return float(np.finfo(self.matrix.dtype).eps) * (self.matrix.typical_entry if name == "W" else 1.0)

    @property
    def V(self) -> Entries:
        """The whole matrix, read-only: an array or a SciPy sparse array."""
        if self.matrix.entries is None:
            raise InputError("This solver needs V in memory. Load it, or use solver='auto', 'hals' or 'mu'.")
        self.reads.took_whole = True
        return self.matrix.entries

    def WtV(self, W: np.ndarray) -> np.ndarray:
        """Multiply V by Wᵀ from the left. It counts as one pass.

        Parameters
        ----------
        W : ndarray of shape (M, K)
            The left factor.

        Returns
        -------
        ndarray of shape (K, N)
            WᵀV.
        """
        self.reads.columns += self.shape[1]
        return self.matrix.store.times_V(W.T)

    def VHt(self, H: np.ndarray) -> np.ndarray:
        """Multiply V by Hᵀ from the right. It counts as one pass.

        Parameters
        ----------
        H : ndarray of shape (K, N)
            The right factor.

        Returns
        -------
        ndarray of shape (M, K)
            VHᵀ.
        """
        self.reads.columns += self.shape[1]
        return self.matrix.store.times_Vt(H).T

    def columns(self, index: np.ndarray) -> Entries:
        """Read some columns of V. Each counts as 1/N of a pass.

        Parameters
        ----------
        index : ndarray of int, of shape (b,)
            The positions of the columns.

        Returns
        -------
        ndarray or sparse array, of shape (M, b)
            ``V[:, index]``, which is sparse if V is.
        """
        v = self.matrix.columns(np.atleast_1d(index) if np.isscalar(index) else index)
        self.reads.columns += v.shape[1]
        return v

    def parts_in_H(self, W: np.ndarray, H: np.ndarray) -> Parts:
        """Split the gradient in H of the whole objective as Q − P. It counts as one pass.

        Parameters
        ----------
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        P, Q : ndarray of shape (K, N)
            The two nonnegative parts, summed over the loss, the penalty and the terms.
        """
        return self._parts(W.T, H, "H")

    def parts_in_W(self, W: np.ndarray, H: np.ndarray) -> Parts:
        """Split the gradient in W of the whole objective as Q − P. It counts as one pass.

        Parameters
        ----------
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        P, Q : ndarray of shape (M, K)
            The two nonnegative parts, summed over the loss, the penalty and the terms.
        """
        P, Q = self._parts(W.T, H, "W")
        return P.T, Q.T

    def _parts(self, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Parts:
        X = Wt if name == "W" else H
        of_penalty = Gradient(np.zeros(X.shape) + self.penalty.on(name).slope(X), np.zeros(X.shape))
        gradient = self.gradient(Wt, H, name) + of_penalty.with_nonnegative_parts()
        return gradient.negative, gradient.positive

    def objective(self, W: np.ndarray, H: np.ndarray) -> float:
        """Evaluate the whole objective at a pair of factors. It counts as one pass.

        Parameters
        ----------
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        float
            The loss plus the penalty and the terms, in the problem's units.
        """
        self.reads.columns += self.shape[1]
        return self.scored(W, H).objective

    def gradient(self, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Gradient:
        """The gradient of the loss and the terms in Wᵀ or in H, without the penalty. It counts as one pass."""
        self.reads.columns += self.shape[1]
        gradient = self.loss.gradient(self.matrix.whole, Wt, H, name)
        gradient = gradient.with_nonnegative_parts() if self.signed_W else gradient
        return gradient + self.terms.gradient(Wt, H, name) if self.terms.acting_on(name) else gradient

    def update_H(self, rule: Rule, Wt: np.ndarray, *stored: Handle) -> tuple[Sequence[Handle], Coefficients]:
        """Apply `rule(WᵀW, WᵀV, *stored)` where V is stored. This is the fast path of squared error.

        The rule returns (K, N) arrays. The last is the new H, which comes back with its products, and the others
        come back as handles. It counts as two passes.
        """
        self.reads.columns += 2 * self.shape[1]
        (*others, H), products = self.matrix.store.run(partial(_apply_rule, rule), stored, Wt)
        return others, Coefficients(H, products)

    def step_in_H(self, rule: Rule, Wt: np.ndarray, *stored: Handle) -> tuple[Sequence[Handle], Gradient]:
        """Apply `rule(gradient, *stored)` where V is stored, with the loss's gradient in H at the first of `stored`.

        The rule returns (K, N) arrays, which come back as handles. The last is the new H, and the gradient in Wᵀ is
        taken there. It counts as two passes.
        """
        self.reads.columns += 2 * self.shape[1]
        return self.matrix.store.run(partial(_apply_to_gradient, self.loss, rule), stored, Wt)

    def score(self, Wt: np.ndarray, H: Handle) -> Fit:
        """A pair with its objective. The pair must not be changed afterwards."""
        return self.penalized(self.loss.score(self.matrix, Wt, H))

    def scored(self, W: np.ndarray, H: np.ndarray) -> Fit:
        """Copies of a pair, with their objective. The driver has scored its start already."""
        store, start = self.matrix.store, self.start
        if start and np.array_equal(start.Wt, W.T) and np.array_equal(store.get(start.H), H):
            return start
        Wt, H = (frozen(np.array(factor, self.matrix.dtype, order="C")) for factor in (W.T, H))
        return self.score(Wt, store.put(H))

    def penalized(self, fit: Fit) -> Fit:
        """Add the penalty and the terms to a fit whose objective is so far only its loss, and return that fit."""
        fit.penalty = self.penalty.value(self.matrix, fit.Wt, fit.H)
        if self.terms:
            fit.penalty += self.terms.value(fit.Wt, cast(np.ndarray, fit.H))
        fit.objective += fit.penalty
        return fit

    def balanced(
        self, fit: Fit, Wts: Sequence[np.ndarray], Hs: Sequence[Handle]
    ) -> tuple[list[np.ndarray], Sequence[Handle]]:
        """Rescale these copies of Wᵀ and of H by the factors that give `fit` its lowest penalty.

        Each free column of W is multiplied by a number and its row of H divided by it, which leaves WH as it is. Steps
        in one factor at a time would take very long to find these numbers.
        """
        if self.sum_to_one or not (self.penalty.on_W and self.penalty.on_H):
            return list(Wts), Hs
        scales = self.penalty.best_scales(self.matrix, fit.Wt, fit.H)[:, None].astype(fit.Wt.dtype)
        scales[: self.fixed_columns] = 1
        return [Wt * scales for Wt in Wts], self.matrix.store.run(_divided, Hs, scales)[0]

    def refine(self, fit: Fit) -> None:
        """Score a fit afresh in float64, unless it is exact already."""
        if not fit.exact:
            fit.objective, fit.exact = self.loss.exact_value(self.matrix, fit.Wt, fit.H), True
            fit.squared_error = 2 * fit.objective if self.beta == 2 else None
            self.penalized(fit)

    def in_data_units(self, objective: float | np.ndarray) -> np.ndarray:
        """An objective as the caller's problem has it."""
        return times_power_of_two(objective, self.units.objective)

    def with_quick_products(self) -> "Problem":
        """The same problem, with compiled products if V is sparse. They copy nothing then, so even one saves time."""
        return self.with_tuned_products(self.matrix.dtype) if sparse.issparse(self.matrix.entries) else self

    def with_tuned_products(self, dtype: np.dtype) -> "Problem":
        """The same problem, and the same count of reads, with the fastest products for factors of this precision."""
        return replace(self, matrix=self.matrix.with_tuned_products(dtype))


NMFSolver = Solver[[Problem, np.ndarray, np.ndarray, np.random.Generator], object]


def _apply_to_gradient(loss: Loss, rule: Rule, V: Matrix, *arrays: np.ndarray) -> tuple[list[np.ndarray], Gradient]:
    *stored, Wt = arrays
    kept = [frozen(each) for each in rule(loss.gradient(V, Wt, stored[0], "H"), *stored)]
    return kept, loss.gradient(V, Wt, kept[-1], "W")


def _divided(V: Matrix, *arrays: np.ndarray) -> tuple[list[np.ndarray], int]:
    *stored, scales = arrays
    return [H / scales for H in stored], 0


def _apply_rule(rule: Rule, V: Matrix, *arrays: np.ndarray) -> tuple[list[np.ndarray], Products]:
    *stored, Wt = arrays
    kept = [frozen(each) for each in rule(V.gram_of_W(Wt), V.times_V(Wt), *stored)]
    return kept, Products.of(V, kept[-1])
