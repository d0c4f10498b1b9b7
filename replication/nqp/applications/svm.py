"""A kernel support vector machine, through its dual: A = yyᵀ ⊙ K and b = −1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replication.core import checks
from replication.core.errors import InputError
from replication.core.status import Status
from replication.nqp.api import Solution, solve
from replication.nqp.inputs import SMALLER
from replication.nqp.roots import falling_root


def kernel_matrix(X: np.ndarray, Y: np.ndarray, gamma: float | None) -> np.ndarray:
    """exp(−γ‖x − y‖²) between the rows of X and Y, or their inner products if γ is None."""
    from scipy.spatial.distance import cdist  # slow to import

    return X @ Y.T if gamma is None else np.exp(-gamma * cdist(X, Y, "sqeuclidean"))


@dataclass(frozen=True)
class SVM:
    """A trained support vector machine, as `fit_svm` returns it.

    Attributes
    ----------
    solution : Solution
        The answer to the dual problem. Its `x` has the multiplier of each sample.
    support : ndarray of shape (s, features)
        The support vectors, which are the samples with a positive multiplier.
    coefficients : ndarray of shape (s,)
        Their multipliers, with the signs of their classes.
    bias : float
        The intercept.
    gamma : float or None
        The γ of the RBF kernel, or None for the linear one.
    classes : ndarray of shape (2,)
        The two labels, in rising order.

    Examples
    --------
    >>> from replication import nqp
    >>> model = nqp.fit_svm([[0], [2]], ["no", "yes"], C=None, kernel="linear")
    >>> model.decision_function([[0], [3]]).round(6)
    array([-1.,  2.])
    """

    solution: Solution
    support: np.ndarray
    coefficients: np.ndarray
    bias: float
    gamma: float | None
    classes: np.ndarray

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score samples. A positive score stands for the second of the `classes`.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (samples,)
            The scores, which are ±1 on the margins.
        """
        X = checks.finite("X", X, 2)
        if X.shape[1] != self.support.shape[1]:
            raise InputError(f"X has {X.shape[1]} features. Give the {self.support.shape[1]} used in training.")
        return kernel_matrix(X, self.support, self.gamma) @ self.coefficients + self.bias

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Classify samples.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row.

        Returns
        -------
        ndarray of shape (samples,)
            The label of each sample.
        """
        return self.classes[(self.decision_function(X) > 0).astype(int)]


@checks.refusing_if_memory_runs_out(SMALLER)
def fit_svm(
    X: ArrayLike,
    y: ArrayLike,
    C: float | None = 1.0,
    kernel: str = "rbf",
    gamma: float | None = None,
    bias: bool = True,
    **options: Any,
) -> SVM:
    """Train a two-class support vector machine, by solving its dual as a nonnegative QP.

    With the labels y as ±1 and the kernel matrix K, that QP has A = yyᵀ ⊙ K and b = −1.

    Parameters
    ----------
    X : array_like of shape (samples, features)
        The samples, one in each row.
    y : array_like of shape (samples,)
        Their labels, with two distinct values.
    C : float or None, default 1
        The soft margin's upper bound on the multipliers. None gives a hard margin.
    kernel : {"rbf", "linear"}, default "rbf"
        The kernel: exp(−γ‖x − z‖²) or xᵀz, for two samples x and z.
    gamma : float, optional
        The γ of the RBF kernel. The default is 1 / (features × the variance of X).
    bias : bool, default True
        Whether to fit an intercept. That adds the equality that the multipliers of both classes have the same sum.
    **options
        Further arguments of `solve`, such as ``solver="mu"``.

    Returns
    -------
    SVM
        The classifier, with `predict`, `decision_function` and the `solution` of the dual.

    Examples
    --------
    >>> from replication import nqp
    >>> model = nqp.fit_svm([[0, 0], [0, 1], [3, 3], [3, 4]], ["low", "low", "high", "high"])
    >>> model.predict([[0, 0.5], [3, 3.5]]).tolist()
    ['low', 'high']
    """
    checks.same_labels("y", y, "index", "X", X, "index")
    X, labels = checks.finite("X", X, 2), np.asarray(y)
    classes = np.unique(labels)
    if labels.shape != X.shape[:1] or len(classes) != 2:
        raise InputError(f"y has shape {labels.shape} and {len(classes)} classes. Give {len(X)} labels of two classes.")
    if checks.choice("kernel", kernel, ("rbf", "linear")) == "linear":
        gamma = None
    else:
        gamma = 1 / (X.shape[1] * X.var() or 1) if gamma is None else checks.number("gamma", gamma, 0, above=True)
    upper = np.inf if C is None else checks.number("C", C, 0, np.inf, above=True)
    sign, K = np.where(labels == classes[1], 1.0, -1.0), kernel_matrix(X, X, gamma)
    equality = (sign, 0.0) if bias else None
    solution = solve(np.outer(sign, sign) * K, -np.ones(len(X)), upper=upper, equality=equality, **options)
    if solution.status is Status.unbounded:
        raise InputError("This kernel cannot separate the classes, so there is no hard margin. Give a finite C.")
    x = solution.x
    intercept = _intercept(K, sign, x, upper) if bias else 0.0
    return SVM(solution, X[x > 0], (sign * x)[x > 0], intercept, gamma, classes)


def _intercept(K: np.ndarray, sign: np.ndarray, x: np.ndarray, upper: float) -> float:
    """The intercept at which the two classes violate their margins equally.

    At the optimum that is the equality's multiplier. Before the optimum it is the steadier estimate, since it depends
    on all samples, and `Solution.multiplier` only on the two worst. If every sample is at a bound, a whole interval of
    values is optimal, and its middle is taken.
    """
    gaps = sign - K @ (sign * x)  # the intercept that would put each sample on its margin
    at_zero, at_upper = x <= 1e-12 * x.max(), x >= (1 - 1e-12) * upper
    from_below = at_zero == (sign > 0)
    if (at_zero | at_upper).all() and from_below.any() and not from_below.all():
        return float(gaps[from_below].max() + gaps[~from_below].min()) / 2
    curvature = np.where(K.diagonal() > 0, K.diagonal(), K.diagonal().max() or 1.0)

    def imbalance(intercept: float) -> float:
        """A sample's violation counts only as far as its multiplier has room to follow it."""
        return float(-sign @ np.clip(sign * (intercept - gaps), curvature * (x - upper), curvature * x))

    return falling_root(imbalance, 0.0, float(np.abs(gaps).max()) or 1.0)
