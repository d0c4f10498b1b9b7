"""Starting factors."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg

from replication.core import checks
from replication.core.errors import InputError
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Matrix
from replication.nmf.objective import FactorName, with_unit_sums
from replication.nmf.problem import Factors, Problem
from replication.nmf.semi import least_squares
from replication.nmf.squared_error import Products
from replication.nmf.successive_projection import spa

METHODS = ("random", "nndsvd", "nndsvda", "nndsvdar", "spa", "unit")
RANDOM_METHODS = ("random", "nndsvdar", "unit")


def check_starts(init: object, starts: object) -> None:
    is_random = init is None or (isinstance(init, str) and init in RANDOM_METHODS)
    if checks.integer("starts", starts, 1) > 1 and not is_random:
        raise InputError("With this init all the starts would be alike. Leave init out, or use one start.")


def starting_factors(problem: Problem, rank: int, init: object, rng: np.random.Generator) -> Factors:
    """(W, H) in the problem's scale and precision, within its constraints."""
    matrix, fixed_Wt = problem.matrix, problem.constraints.fixed_Wt
    if init is None or isinstance(init, str):
        method = checks.choice("init", "random" if init is None else init, METHODS)
        W, H = _made(replace(problem, matrix=matrix.unweighted or matrix), rank, method, rng)
    else:
        W, H = _given(problem, rank, init)
    if fixed_Wt is not None:
        W = np.hstack([fixed_Wt.T, W[:, len(fixed_Wt) :]])
    if problem.sum_to_one:
        H = with_unit_sums(H)
    if problem.signed_W and (init is None or isinstance(init, str)):  # A positive W may point away from all the data.
        H = H.astype(matrix.dtype)
        W = least_squares(problem, Products.of(matrix.whole, H), W.T).T
    with np.errstate(over="ignore"):
        return W.astype(matrix.dtype, copy=False), H.astype(matrix.dtype, copy=False)


def _made(problem: Problem, rank: int, method: str, rng: np.random.Generator) -> Factors:
    if method == "spa":  # The other losses need WH > 0 wherever V is, so their start has no zeros.
        W, H = spa(problem, rank)
        W = np.maximum(W, 0)
        return (W, H) if problem.beta == 2 else (_lightly_filled(W, rng), _lightly_filled(H, rng))
    W, H = {"random": _random, "unit": _unit}.get(method, _nndsvd)(problem.matrix, rank, rng)
    # A multiplicative update could never leave a zero, so two of the starts fill their zeros.
    if method == "nndsvda":
        W, H = (np.where(factor > 0, factor, factor.mean()) for factor in (W, H))
    if method == "nndsvdar":
        W, H = _lightly_filled(W, rng), _lightly_filled(H, rng)

    # The caller will rescale H to unit sums, or put the fixed columns into W. The other factor is rescaled here to make
    # up for that, so that WH keeps about its size.
    if problem.sum_to_one:
        return W * H.sum(axis=0).mean(), H
    if problem.constraints.fixed_Wt is not None:
        fixed, sums = problem.fixed_columns, problem.constraints.fixed_Wt.sum(axis=1)
        H[:fixed] *= (W[:, :fixed].sum(axis=0) / np.where(sums > 0, sums, np.inf))[:, None]
    return W, H


def _lightly_filled(factor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The factor with random numbers up to a hundredth of its mean in place of its zeros."""
    return np.where(factor > 0, factor, factor.mean() / 100 * (1 - rng.random(factor.shape)))


def _given(problem: Problem, rank: int, init: object) -> list[np.ndarray]:
    if not isinstance(init, tuple | list) or len(init) != 2:
        raise InputError(f"init must be a pair (W0, H0), or one of: {', '.join(METHODS)}.")
    M, N = problem.shape
    shapes: dict[FactorName, tuple[int, int]] = {"W": (M, rank), "H": (rank, N)}
    factors = []
    for (name, shape), value in zip(shapes.items(), init, strict=True):
        factor = checks.finite(f"{name}0", value, 2)
        factor = factor if problem.constraints.is_signed(name) else checks.nonnegative(f"{name}0", factor)
        if factor.shape != shape:
            raise InputError(f"{name}0 has shape {factor.shape}. For a {M}×{N} matrix at rank {rank}, give {shape}.")
        factors.append(problem.units.scaled(name, factor))
    return factors


def _random(matrix: DataMatrix, rank: int, rng: np.random.Generator) -> Factors:
    """Uniform entries, scaled so that those of WH are about the root mean square of V's."""
    M, N = matrix.shape
    scale = 2 * math.sqrt(matrix.norm / math.sqrt(M * N) / rank)
    return scale * (1 - rng.random((M, rank))), scale * (1 - rng.random((rank, N)))


def _unit(matrix: DataMatrix, rank: int, rng: np.random.Generator) -> Factors:
    """Cai's start: uniform entries up to 1 whatever V is, with the lengths of W's columns moved into H.

    Where an objective has no minimum, as with `graph`, the scale of the start decides how much a term weighs.
    """
    W, H = 1 - rng.random((matrix.shape[0], rank)), 1 - rng.random((rank, matrix.shape[1]))
    lengths = np.linalg.norm(W, axis=0)
    return W / lengths, H * lengths[:, None]


def _nndsvd(matrix: DataMatrix, rank: int, rng: np.random.Generator) -> Factors:
    """Boutsidis and Gallopoulos's start: the larger one-signed part of each leading singular pair."""
    M, N = matrix.shape
    if rank > min(M, N):
        raise InputError(
            f"An SVD start needs a rank of at most {min(M, N)} for a {M}×{N} matrix, not {rank}. Use init='random'."
        )
    U, sigma, Vt = _leading_singular_triples(matrix, rank, rng)
    rounding = 10 * np.finfo(matrix.dtype).eps * sigma[0]
    W, H = np.zeros((M, rank)), np.zeros((rank, N))
    for k in np.flatnonzero(sigma[:rank] > rounding):  # The other pairs are noise, and their components stay zero.
        parts = [(np.maximum(sign * U[:, k], 0), np.maximum(sign * Vt[k], 0)) for sign in (1, -1)]
        u, v = max(parts, key=lambda part: float(linalg.norm(part[0]) * linalg.norm(part[1])))
        if u.any() and v.any():
            balance = math.sqrt(linalg.norm(v) / linalg.norm(u))
            W[:, k] = math.sqrt(sigma[k]) * balance * u
            H[k] = math.sqrt(sigma[k]) / balance * v
    return W, H


def _leading_singular_triples(
    matrix: DataMatrix, rank: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At least `rank` of them, by subspace iteration. That needs only the two products which the solvers use."""
    M, N = matrix.shape
    Yt = rng.standard_normal((min(rank + 10, M, N), M))
    for _ in range(6):
        Q = linalg.qr(Yt.T, mode="economic")[0]
        (projected,), Yt = matrix.store.run(_power_step, [], np.ascontiguousarray(Q.T, matrix.dtype))
    # SciPy's routine would hold the interpreter lock, and so delay Ctrl-C.
    U, sigma, Vt = np.linalg.svd(matrix.store.get(projected), full_matrices=False)
    return Q @ U, sigma, Vt


def _power_step(V: Matrix, Qt: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    projected = V.times_V(Qt)
    return [projected], V.times_Vt(projected)
