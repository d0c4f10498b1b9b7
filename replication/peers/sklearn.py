"""The three NMF solvers of scikit-learn."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Problem
from replication.peers.base import IterativePeer, as_elastic_net

Factors = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Sklearn(IterativePeer):
    library: ClassVar[str] = "scikit-learn"
    module: ClassVar[str] = "sklearn"
    citation: ClassVar[str] = "pedregosa2011"
    accepts_penalty: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        as_elastic_net(problem)

    def _factorize(self, problem: Problem, W: np.ndarray, H: np.ndarray, method: str) -> Factors:
        from sklearn.decomposition import non_negative_factorization
        from sklearn.exceptions import ConvergenceWarning

        V = problem.V
        W, H = np.array(W, V.dtype), np.array(H, V.dtype)  # scikit-learn overwrites the start that it is given
        objective = _objective(problem, transposed=False)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            W, H, _ = non_negative_factorization(
                V, W, H, n_components=len(H), init="custom", solver=method, max_iter=self.iterations, tol=0, **objective
            )
        return W, H


@dataclass(frozen=True)
class SklearnCD(_Sklearn):
    """scikit-learn's default NMF solver, the peer "sklearn-cd".

    It is coordinate descent on squared error, with one sweep over each factor in an iteration. It takes penalties that
    have one ratio of l1 to l2 on both factors.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.

    Examples
    --------
    >>> from replication import nmf, peers
    >>> nmf.factorize([[1, 2], [3, 6]], 1, peers.SklearnCD(iterations=20)).relative_error < 1e-3
    True
    """

    memoryless: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        yield self._factorize(problem, W, H, "cd")


@dataclass(frozen=True)
class SklearnMU(_Sklearn):
    """scikit-learn's multiplicative updates for NMF, the peer "sklearn-mu".

    It takes every β-divergence, and penalties that have one ratio of l1 to l2 on both factors.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.

    Examples
    --------
    >>> from replication import nmf, peers
    >>> nmf.factorize([[1, 2], [3, 6]], 1, peers.SklearnMU(iterations=20), loss="kl").relative_error < 1e-3
    True
    """

    memoryless: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        yield self._factorize(problem, W, H, "mu")


@dataclass(frozen=True)
class SklearnMiniBatch(_Sklearn):
    """scikit-learn's `MiniBatchNMF` on batches of V's columns, the peer "sklearn-minibatch".

    It takes every β-divergence, and penalties that have one ratio of l1 to l2 on both factors.

    Parameters
    ----------
    iterations : int, default 200
        How many passes it makes over all the batches.
    batch_size : int, default 1024
        The number of columns in a batch.
    forget_factor : float, default 0.7
        How much of the earlier batches is remembered, from 0 to 1.

    Examples
    --------
    >>> from replication import nmf, peers
    >>> nmf.factorize([[1, 2], [3, 6]], 1, peers.SklearnMiniBatch(iterations=20)).relative_error < 0.1
    True
    """

    batch_size: int = 1024
    forget_factor: float = 0.7

    accepts_loss: ClassVar[bool] = True
    passes_per_epoch: ClassVar[float] = 1.0
    search_ranges: ClassVar[SearchRanges] = {
        "batch_size": {"low": 8, "high": 4096, "log": True, "integer": True},
        "forget_factor": {"low": 0.001, "high": 1.0, "log": True},
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("batch_size", self.batch_size, 1)
        checks.number("forget_factor", self.forget_factor, 0, 1)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        from sklearn.decomposition import MiniBatchNMF

        model = MiniBatchNMF(
            len(H),
            init="custom",
            batch_size=self.batch_size,
            forget_factor=self.forget_factor,
            max_iter=self.iterations,
            tol=0,
            max_no_improvement=None,
            **_objective(problem, transposed=True),
        )
        # Its samples are rows, so it factorises Vᵀ ≈ HᵀWᵀ. It takes them in their order, so they are shuffled once.
        V, order = problem.V, rng.permutation(H.shape[1])
        samples = np.ascontiguousarray(V.T[order]) if isinstance(V, np.ndarray) else V.T.tocsr()[order]
        Ht = model.fit_transform(
            samples, W=np.array(H.T[order], V.dtype, order="C"), H=np.array(W.T, V.dtype, order="C")
        )
        yield model.components_.T, Ht[np.argsort(order)].T


def _objective(problem: Problem, transposed: bool) -> dict[str, float]:
    """The loss and the penalty in scikit-learn's terms. It multiplies each alpha by the length of the other factor."""
    (M, N), ((of_W, of_H), l1_ratio) = problem.shape, as_elastic_net(problem)
    alpha_W, alpha_H = (of_H / M, of_W / N) if transposed else (of_W / N, of_H / M)
    return {"beta_loss": problem.beta, "alpha_W": alpha_W, "alpha_H": alpha_H, "l1_ratio": l1_ratio}
