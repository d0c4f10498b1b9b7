"""Density estimation: the weights of a mixture of fixed Gaussians, by integrated squared error."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replication.core import checks
from replication.core.errors import InputError
from replication.nqp.api import Solution, solve
from replication.nqp.applications.svm import kernel_matrix
from replication.nqp.inputs import SMALLER


def _points(name: str, values: ArrayLike, like: np.ndarray | None = None) -> np.ndarray:
    points = checks.finite(name, values, 1, 2)
    points = points[:, None] if points.ndim == 1 else points
    if not points.size or (like is not None and points.shape[1] != like.shape[1]):
        raise InputError(f"{name} has shape {points.shape}. Give one point a row, with the centres' dimension.")
    return points


def _gaussians(points: np.ndarray, centres: np.ndarray, variance: float) -> np.ndarray:
    return kernel_matrix(points, centres, 1 / (2 * variance)) / (2 * np.pi * variance) ** (centres.shape[1] / 2)


@dataclass(frozen=True)
class Mixture:
    """A mixture of Gaussians with fitted weights, as `mixture_weights` returns it.

    Attributes
    ----------
    centres : ndarray of shape (n, dimensions)
        The mean of each Gaussian.
    width : float
        Their standard deviation.
    weights : ndarray of shape (n,)
        Their weights, which are nonnegative and sum to one.
    solution : Solution
        The answer to the QP, with its status.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.mixture_weights([-0.1, 0.1], centres=[0], width=1).density([0]).round(3)
    array([0.399])
    """

    centres: np.ndarray
    width: float
    weights: np.ndarray
    solution: Solution

    def density(self, points: ArrayLike) -> np.ndarray:
        """Evaluate the density of the mixture.

        Parameters
        ----------
        points : array_like of shape (p,) or (p, dimensions)
            Where to evaluate it, with one point in each row.

        Returns
        -------
        ndarray of shape (p,)
            The density at each point.
        """
        return _gaussians(_points("points", points, self.centres), self.centres, self.width**2) @ self.weights


@checks.refusing_if_memory_runs_out(SMALLER)
def mixture_weights(sample: ArrayLike, centres: ArrayLike, width: float, **options: Any) -> Mixture:
    """Estimate a density, by fitting the weights of a mixture of fixed Gaussians to a sample.

    The weights are nonnegative, sum to one, and minimise the integrated squared error. In that QP, A holds the inner
    products of the Gaussians, and −b the mean of each over the sample.

    Parameters
    ----------
    sample : array_like of shape (s,) or (s, dimensions)
        The observed points, one in each row.
    centres : array_like of shape (n,) or (n, dimensions)
        The mean of each Gaussian.
    width : float
        Their standard deviation.
    **options
        Further arguments of `solve`, such as ``solver="mu"``.

    Returns
    -------
    Mixture
        The `weights`, the `density()` that they give, and the `solution` of the QP.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.mixture_weights([-2, -2, 2, 2], centres=[-2, 2], width=1).weights.round(6)
    array([0.5, 0.5])
    """
    centres = _points("centres", centres)
    sample, variance = _points("sample", sample, centres), checks.number("width", width, 0, above=True) ** 2
    A, b = _gaussians(centres, centres, 2 * variance), -_gaussians(sample, centres, variance).mean(axis=0)
    solution = solve(A, b, equality=(np.ones(len(centres)), 1.0), **options)
    return Mixture(centres.copy(), width, solution.x, solution)
