"""Synthetic NMF problems whose true factors are known."""

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers.arrays import MAX_SIDE

GRID = 2.0**-12  # Factors are multiples of this, so WH has no rounding error and is the same under every BLAS.
SAMPLED_ENTRIES = 100_000  # The density of WH's counts is estimated on this many entries.


def planted(
    rows: int, columns: int, rank: int, noise: float = 0.0, sparsity: float = 0.0, density: float = 1.0, seed: int = 0
) -> Dataset:
    """Make a synthetic matrix from random nonnegative factors, which are kept as the truth.

    The entries of both factors are exponentially distributed.

    Parameters
    ----------
    rows, columns : int
        The shape (M, N) of the matrix.
    rank : int
        K, the number of components. It is at most the smaller of `rows` and `columns`.
    noise : float, default 0
        A dense V is WH plus Gaussian noise whose norm is about `noise` times that of WH, clipped at zero.
        In a sparse V, each count is multiplied by a gamma variable of mean 1 and standard deviation `noise`.
    sparsity : float, default 0
        The share of the entries of W, and of H, that are zero. Each column of both keeps its largest entry, so at most
        the share 1 − 1/rank of H is zero.
    density : float, default 1
        Below 1, V is a sparse matrix of Poisson counts, like a matrix of words by documents, of which about this share
        is not zero. Its expected value is ``true_W @ true_H``, and no dense M×N array is made.
    seed : int, default 0
        Seeds the factors and the noise.

    Returns
    -------
    Dataset
        The `matrix`, with `true_W` of shape (M, K) and `true_H` of shape (K, N). The class of a column in `classes` is
        the component with the largest entry in that column of H.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import datasets
    >>> data = datasets.planted(rows=4, columns=6, rank=2)
    >>> np.allclose(data.matrix, data.true_W @ data.true_H)
    True
    """
    rows, columns = checks.integer("rows", rows, 1, MAX_SIDE), checks.integer("columns", columns, 1, MAX_SIDE)
    rank, seed = checks.integer("rank", rank, 1, min(rows, columns)), checks.integer("seed", seed, 0)
    noise, sparsity = checks.number("noise", noise, 0, 1e6), checks.number("sparsity", sparsity, 0, 1)
    density = checks.number("density", density, 0, 1, above=True)
    size = 32 * rank * (rows + columns) + 24 * density * rows * columns
    checks.fits_in_memory(f"A planted {rows}×{columns} matrix", size, "Lower its size or its density.")

    rng = np.random.default_rng(seed)
    W, H = _factor(rng, (rows, rank), sparsity), _factor(rng, (rank, columns), sparsity)
    classes = H.argmax(axis=0)
    if density < 1:
        H *= _scale_for_density(rng, W, H, density)
        V = _poisson_counts(rng, W, H)
        if noise**2 > np.finfo(float).tiny:
            V.data *= rng.gamma(1 / noise**2, noise**2, V.nnz)
    else:
        V = W @ H
        if noise:
            V += rng.normal(0, noise * np.sqrt(np.mean(V**2)), V.shape)
            np.maximum(V, 0, out=V)
    return Dataset(
        "planted",
        V,
        credit="simulated by this project",
        synthetic=True,
        notes=(f"planted with rank {rank}, noise {noise:g}, sparsity {sparsity:g}, density {density:g}, seed {seed}",),
        classes=classes,
        true_W=W,
        true_H=H,
    )


def _factor(rng: np.random.Generator, shape: tuple[int, int], sparsity: float) -> np.ndarray:
    factor = GRID * np.ceil(rng.exponential(size=shape) / GRID)
    may_vanish = np.flatnonzero(factor < factor.max(axis=0))
    zeros = min(round(sparsity * factor.size), len(may_vanish))
    factor.flat[rng.choice(may_vanish, zeros, replace=False)] = 0
    return factor


def _scale_for_density(rng: np.random.Generator, W: np.ndarray, H: np.ndarray, density: float) -> float:
    """The c for which counts of mean c·WH have this density. A count of mean m is nonzero with chance 1 − exp(−m)."""
    i, j = rng.integers(len(W), size=SAMPLED_ENTRIES), rng.integers(H.shape[1], size=SAMPLED_ENTRIES)
    means = np.zeros(SAMPLED_ENTRIES)
    for k in range(len(H)):
        means += W[i, k] * H[k, j]
    # The density can come near the share of WH that is not zero only through enormous counts.
    highest = 0.95 * np.mean(means > 0)
    if density > highest:
        raise InputError(
            f"density is {density:g}, but counts from these factors reach only {highest:.2g}. Lower the density or the "
            "sparsity, or leave the density at 1 for a dense matrix."
        )
    # The density is concave in c, so these corrections approach the answer from below.
    scale = density / means.mean()
    while (reached := -np.expm1(-scale * means).mean()) < 0.999 * density:
        scale *= density / reached
    return float(scale)


def _poisson_counts(rng: np.random.Generator, W: np.ndarray, H: np.ndarray) -> sparse.csr_array:
    """Independent Poisson counts of mean WH.

    Component k gives a Poisson number of events. Each falls in a row drawn in proportion to column k of W, and in a
    column drawn in proportion to row k of H.
    """
    shape = len(W), H.shape[1]
    V = sparse.csr_array(shape)
    for w, h in zip(W.T, H, strict=True):
        expected = w.sum() * h.sum()
        checks.fits_in_memory("Drawing the planted counts", 48 * expected, "Lower the size or the density.")
        if events := rng.poisson(expected):
            i, j = rng.choice(len(w), events, p=w / w.sum()), rng.choice(len(h), events, p=h / h.sum())
            V += sparse.csr_array((np.ones(events), (i, j)), shape)
    return V
