"""The two half-steps of semi-NMF (Ding, Li and Jordan, 2010), in which V and W have either sign."""

import numpy as np

from replication.matrices.matrix import Gram
from replication.nmf.objective import FLOAT64, Gradient
from replication.nmf.problem import Problem
from replication.nmf.squared_error import Products
from replication.nqp.solvers.multiplicative import general_update


def least_squares(problem: Problem, products: Products, Wt: np.ndarray) -> np.ndarray:
    """The best Wᵀ of either sign, given the products of H. If there are many, it is the shortest."""
    G, B, fixed = products.HHt, products.HVt, problem.fixed_columns
    new = np.array(Wt, FLOAT64, order="C")
    if fixed == len(Wt):
        return new
    for rows, stack in [(slice(None), G[None].astype(FLOAT64))] if isinstance(G, np.ndarray) else G.stacks():
        targets = B[fixed:, rows].T[:, :, None] - stack[:, fixed:, :fixed] @ new[:fixed, rows].T[:, :, None]
        free = stack[:, fixed:, fixed:] + problem.l2[0] * np.eye(len(Wt) - fixed)
        if not np.isfinite(free).all():
            return np.full(Wt.shape, np.nan)
        # A unit diagonal keeps a component with a small row of H from being taken for rounding.
        lengths = np.sqrt(np.diagonal(free, axis1=1, axis2=2))[:, :, None]
        scales = 1 / np.where(lengths > 0, lengths, np.inf)
        rounding = len(Wt) * float(np.finfo(B.dtype).eps)
        inverse = np.linalg.pinv(scales * free * scales.mT, rounding, hermitian=True)
        new[fixed:, rows] = (scales * (inverse @ (scales * targets)))[:, :, 0].T
    return new


def split_product(problem: Problem, G: Gram, Wt: np.ndarray, H: np.ndarray) -> Gradient:
    """WᵀWH as A⁺H − A⁻H, where the nonnegative matrices A⁺ and A⁻ differ by G = WᵀW."""
    if isinstance(G, np.ndarray):
        return Gradient(np.maximum(G, 0) @ H, np.maximum(-G, 0) @ H)
    # Under a mask each column has its own G, which is never formed. |W|ᵀ|W| ± G is nonnegative too.
    product, bound = G @ H, problem.matrix.whole.gram_of_W(abs(Wt)) @ H
    return Gradient(np.maximum(bound + product, 0) / 2, np.maximum(bound - product, 0) / 2)


def sha_step(X: np.ndarray, quadratic: Gradient, b: np.ndarray) -> np.ndarray:
    """Sha, Lin, Saul and Lee's update, for the gradient A⁺X − A⁻X + b. It descends whatever the signs of A and b."""
    return general_update(X, quadratic.positive, b, quadratic.negative)
