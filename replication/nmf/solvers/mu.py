"""The multiplicative update of Lee and Seung, with Févotte and Idier's form of it for every β."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from replication.core.checks import frozen
from replication.matrices.matrix import Gram
from replication.nmf.objective import ElasticNet, Gradient
from replication.nmf.problem import Factors, Problem, StoredH
from replication.nmf.semi import least_squares, sha_step, split_product
from replication.nmf.squared_error import Coefficients
from replication.nqp.solvers.multiplicative import simple_update


@dataclass(frozen=True)
class MU:
    """Lee and Seung's multiplicative update, the solver "mu".

    For squared error an epoch is equations (2) and (3) of Shi and Bai, where ⊙ and ⊘ act entry by entry::

        H ← H ⊙ WᵀV ⊘ WᵀWH
        W ← W ⊙ VHᵀ ⊘ WHHᵀ

    It has no settings, and takes every problem but one with `sum_to_one`.

    Notes
    -----
    Each half is the simple update for a QP, with the Gram matrix of the other factor for A. H is kept where V is
    stored, so the solver runs on a cluster too.

    For another β-divergence or with penalties it takes Févotte and Idier's form. With Y = WH, that is::

        H ← H ⊙ [Wᵀ(V ⊙ Y^(β−2)) ⊘ (WᵀY^(β−1) + l1 + l2·H)]^γ

    and then the same for the columns of W that are not fixed. γ is 1/(2 − β) below β = 1, 1 up to β = 2, and 1/(β − 1)
    above.

    With terms it is X ← X ⊙ (ΣP ⊘ ΣQ)^γ for each factor X, where the gradient of each term is Q − P. With `signed_W`, H
    takes Sha's update, since WᵀW has mixed signs, and W is the least-squares solution.

    Examples
    --------
    >>> from replication import nmf
    >>> result = nmf.factorize([[1, 2], [3, 6]], 1, nmf.MU())
    >>> (result.W @ result.H).round(2)
    array([[1., 2.],
           [3., 6.]])
    """

    citation: ClassVar[str] = "lee2001"
    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True
    accepts_terms: ClassVar[bool] = True
    accepts_signed_W: ClassVar[bool] = True

    def may_rise(self, problem: Problem) -> bool:
        """The published rule can overshoot where a term, or an L2 penalty, is steeper than the loss."""
        return problem.has_terms or (problem.beta < 2 and any(problem.l2))

    def iterates(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray | Coefficients | StoredH]]:
        Wt, beta = np.ascontiguousarray(W.T), problem.beta
        gamma = 1 / (2 - beta) if beta < 1 else 1 / (beta - 1) if beta > 2 else 1.0
        if problem.signed_W:
            return _semi_nmf(problem, Wt, H)
        if problem.has_terms or problem.weights is not None:
            return _from_summed_parts(problem, gamma, Wt, H)
        return self._beside_V(problem, gamma, Wt, H)

    def _beside_V(
        self, problem: Problem, gamma: float, Wt: np.ndarray, H: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Coefficients | StoredH]]:
        stored_H = problem.matrix.store.put(frozen(H))
        beta, penalty, fixed = problem.beta, problem.penalty, problem.fixed_columns
        while True:
            new_H: Coefficients | StoredH
            if beta == 2:
                _, new_H = problem.update_H(partial(_gram_update, penalty.on_H), Wt, stored_H)  # (2)
                (new_Wt,) = _gram_update(penalty.on_W, new_H.products.HHt, new_H.products.HVt, Wt)  # (3), transposed
            else:
                (stored_H,), in_W = problem.step_in_H(partial(_update, gamma, penalty.on_H), Wt, stored_H)
                (new_Wt,), new_H = _update(gamma, penalty.on_W, in_W, Wt), StoredH(stored_H)
            new_Wt[:fixed] = Wt[:fixed]
            Wt, stored_H = new_Wt, new_H.values
            yield Wt.T, new_H


def _from_summed_parts(problem: Problem, gamma: float, Wt: np.ndarray, H: np.ndarray) -> Iterator[Factors]:
    penalty, fixed = problem.penalty, problem.fixed_columns
    while True:
        (H,) = _update(gamma, penalty.on_H, problem.gradient(Wt, H, "H"), H)
        (new_Wt,) = _update(gamma, penalty.on_W, problem.gradient(Wt, H, "W"), Wt)
        Wt = np.vstack([Wt[:fixed], new_Wt[fixed:]])
        yield Wt.T, H


def _semi_nmf(problem: Problem, Wt: np.ndarray, H: np.ndarray) -> Iterator[tuple[np.ndarray, Coefficients]]:
    def in_H(G: Gram, B: np.ndarray, H: np.ndarray) -> list[np.ndarray]:
        quadratic = split_product(problem, G, Wt, H) + Gradient(problem.l2[1] * H, np.zeros(1))
        quadratic += problem.terms.gradient(Wt, H, "H")
        return [sha_step(H, quadratic, problem.l1[1] - B).astype(H.dtype, copy=False)]

    while True:
        _, new_H = problem.update_H(in_H, Wt, H)
        Wt, H = least_squares(problem, new_H.products, Wt).astype(H.dtype), np.asarray(new_H.values)
        yield Wt.T, new_H


def _update(gamma: float, penalty: ElasticNet, gradient: Gradient, X: np.ndarray) -> list[np.ndarray]:
    """X times the ratio of the gradient's negative part to its positive part, to the power γ."""
    denominator = gradient.positive + penalty.slope(X)
    ratio = gradient.negative / np.where(denominator > 0, denominator, np.inf)
    return [(X * ratio**gamma).astype(X.dtype, copy=False)]


def _gram_update(penalty: ElasticNet, G: Gram, B: np.ndarray, X: np.ndarray) -> list[np.ndarray]:
    """X ⊙ B ⊘ (GX + l1 + l2·X)."""
    return [simple_update(X, B, G @ X + penalty.slope(X) if penalty else G @ X)]
