"""`factorize` as a scikit-learn estimator. Its X is Vᵀ, so its W is our Hᵀ, and its H, `components_`, is our Wᵀ."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, check_non_negative, check_random_state, validate_data

from replication.core import checks
from replication.core.errors import InputError
from replication.core.status import Status
from replication.matrices.matrix import Entries
from replication.nmf.api import factorize
from replication.nmf.coefficients import best_coefficients
from replication.nmf.divergence import beta_of
from replication.nmf.fitting import Progress
from replication.nmf.inputs import as_problem
from replication.nmf.problem import Factors, NMFSolver
from replication.nmf.result import TRANSFORM_EPOCHS, TRANSFORM_TOL
from replication.nmf.units import times_power_of_two


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Nonnegative matrix factorisation as a scikit-learn estimator: X ≈ WH, with samples as rows.

    It takes the place of `sklearn.decomposition.NMF`, needs the `sklearn` extra, and minimises the same objective::

        loss(X, WH) + alpha_W · n_features · P(W) + alpha_H · n_samples · P(H),
        where P(F) = l1_ratio · ΣF + ½ (1 − l1_ratio) · ‖F‖².

    The starts and the stopping rule are those of `factorize`, so the factors differ from scikit-learn's.

    Parameters
    ----------
    n_components : int, "auto" or None, default "auto"
        The rank. "auto" and None mean the number of features, or the rank of a custom start.
    init : {"random", "nndsvd", "nndsvda", "nndsvdar", "spa", "unit", "custom"}, optional
        The start. The default is "nndsvda" where the rank allows it, and otherwise "random". With "custom", give W and
        H to `fit`.
    solver : str or object, default "auto"
        A solver, as in `factorize`. "cd" means "auto".
    beta_loss : {"frobenius", "kullback-leibler", "itakura-saito"} or float, default "frobenius"
        The β-divergence, by its name or its β.
    tol : float, default 1e-4
        The tolerance of `factorize`. It bounds the distance from optimality, and not the last change.
    max_iter : int, default 200
        The limit on epochs.
    random_state : int or numpy.random.RandomState, optional
        Seeds the start and the sampling.
    alpha_W : float, default 0
        The weight of the penalty on W.
    alpha_H : float or "same", default "same"
        The weight of the penalty on H. "same" takes `alpha_W`.
    l1_ratio : float, default 0
        The share of L1 in both penalties, from 0 to 1.
    verbose : int, default 0
        If it is positive, the objective is printed after each iteration.
    shuffle : bool, default False
        It has no effect. Our solvers choose their own order of the coordinates.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        H, with a component in each row.
    n_components_ : int
        The rank.
    n_iter_ : int
        The number of epochs that ran.
    n_features_in_ : int
        The number of features of the X that was fitted.
    reconstruction_err_ : float
        √(2 · loss), which is ‖X − WH‖ for squared error.
    status_ : Status
        How the fit ended.

    Examples
    --------
    >>> from replication import nmf
    >>> model = nmf.NMF(n_components=1, random_state=0)
    >>> W = model.fit_transform([[1, 2], [2, 4], [3, 6]])
    >>> W.shape, model.components_.shape
    ((3, 1), (1, 2))
    >>> model.inverse_transform(model.transform([[4, 8]])).round(2)
    array([[4., 8.]])
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str | NMFSolver = "auto",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: int | np.random.RandomState | None = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: int = 0,
        shuffle: bool = False,
    ) -> None:
        self.n_components, self.init, self.solver, self.beta_loss = n_components, init, solver, beta_loss
        self.tol, self.max_iter, self.random_state = tol, max_iter, random_state
        self.alpha_W, self.alpha_H, self.l1_ratio = alpha_W, alpha_H, l1_ratio
        self.verbose, self.shuffle = verbose, shuffle

    def fit(self, X: object, y: object = None, W: np.ndarray | None = None, H: np.ndarray | None = None) -> "NMF":
        """Fit the components to X.

        Parameters
        ----------
        X : array_like or sparse matrix, of shape (n_samples, n_features)
            The nonnegative data.
        y : object, optional
            It is ignored.
        W, H : ndarray, optional
            The start for ``init="custom"``, of shapes (n_samples, n_components) and (n_components, n_features).

        Returns
        -------
        NMF
            This estimator.
        """
        self.fit_transform(X, y, W, H)
        return self

    def fit_transform(
        self, X: object, y: object = None, W: np.ndarray | None = None, H: np.ndarray | None = None
    ) -> np.ndarray:
        """Fit the components to X, and return the coefficients of its rows.

        Parameters
        ----------
        X : array_like or sparse matrix, of shape (n_samples, n_features)
            The nonnegative data.
        y : object, optional
            It is ignored.
        W, H : ndarray, optional
            The start for ``init="custom"``, of shapes (n_samples, n_components) and (n_components, n_features). It is
            never changed.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            W. For squared error without a penalty it is solved exactly at the end, and so equals ``transform(X)``.
        """
        samples = self._checked(X, reset=True)
        rank, init = self._rank_and_start(samples.shape, W, H)
        seed = check_random_state(self.random_state).randint(2**31)
        solver, callback = "auto" if self.solver == "cd" else self.solver, _print if self.verbose else None
        epochs, stated = checks.integer("max_iter", self.max_iter, 0), self._stated(samples.shape)
        result = factorize(samples.T, rank, solver, init, None, epochs, None, self.tol, seed, callback, **stated)
        if (self.tol > 0 and not result.converged) or result.status is Status.diverged:
            ran_out = f"Maximum number of iterations {epochs} reached. Increase it to improve convergence."
            warnings.warn(ran_out if result.status is Status.max_iterations else result.message, ConvergenceWarning, 2)
        self.components_, self.n_components_ = np.ascontiguousarray(result.W.T), rank
        self.n_iter_, self.status_ = len(result.history.objective) - 1, result.status
        coefficients = np.ascontiguousarray(result.H.T) if result.alters_loss else self._coefficients(samples)
        self.reconstruction_err_ = _distance(samples, coefficients, self.components_, stated["loss"])
        return coefficients

    def transform(self, X: object) -> np.ndarray:
        """Find the best nonnegative coefficients for each row of X, under the same loss and penalty.

        It uses "auto" and its own limits, whatever `solver`, `tol` and `max_iter` are.

        Parameters
        ----------
        X : array_like or sparse matrix, of shape (n_samples, n_features)
            The nonnegative data.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The coefficients W.
        """
        check_is_fitted(self)
        return self._coefficients(self._checked(X, reset=False))

    def inverse_transform(self, X: object) -> np.ndarray:
        """Turn coefficients back into the data that they stand for.

        Parameters
        ----------
        X : array_like or sparse matrix, of shape (n_samples, n_components)
            The coefficients W.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            WH.
        """
        check_is_fitted(self)
        return check_array(X, accept_sparse=True) @ self.components_

    def _checked(self, X: object, reset: bool) -> Entries:
        if np.ma.is_masked(X):
            raise InputError("X has masked entries, which the estimator cannot leave out. Use nmf.factorize.")
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=[np.float64, np.float32], reset=reset)
        check_non_negative(X, "NMF (input X)")
        return X

    def _rank_and_start(self, shape: tuple[int, ...], W: object, H: object) -> tuple[int, str | Factors]:
        if (self.init == "custom") != (W is not None) or (W is None) != (H is None):
            raise InputError("init='custom' and a start go together. Give init='custom', W and H, or none of them.")
        given = [] if W is None else [checks.array(name, each, 2) for name, each in (("W", W), ("H", H))]
        natural = len(given[1]) if given else shape[1]
        rank = natural if self.n_components in ("auto", None) else checks.integer("n_components", self.n_components, 1)
        if not given:
            return rank, self.init or ("random" if rank > min(shape) else "nndsvda")
        for name, factor, wanted in zip("WH", given, ((shape[0], rank), (rank, shape[1])), strict=True):
            if factor.shape != wanted:
                raise InputError(
                    f"Array with wrong {'first' if factor.shape[0] != wanted[0] else 'second'} dimension passed to "
                    f"NMF: {name} has shape {factor.shape}. Give {wanted}."
                )
            check_non_negative(factor, f"NMF (input {name})")
        return rank, (given[1].T, given[0].T)

    def _stated(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """The loss and the penalties as `factorize` takes them."""
        ratio, alpha_W = checks.number("l1_ratio", self.l1_ratio, 0, 1), checks.number("alpha_W", self.alpha_W, 0)
        alpha_H = alpha_W if self.alpha_H == "same" else checks.number("alpha_H", self.alpha_H, 0)
        weights = np.array([alpha_H * shape[0], alpha_W * shape[1]])
        try:
            beta = beta_of(self.beta_loss)
        except InputError:
            raise InputError(
                f"beta_loss is {self.beta_loss!r}. Give 'frobenius', 'kullback-leibler', 'itakura-saito' or a number."
            ) from None
        return {"loss": beta, "l1": tuple(ratio * weights), "l2": tuple((1 - ratio) * weights)}

    def _coefficients(self, X: Entries) -> np.ndarray:
        H, _ = best_coefficients(
            X.T, self.components_.T, None, TRANSFORM_EPOCHS, TRANSFORM_TOL, **self._stated(X.shape)
        )
        return np.ascontiguousarray(H.T)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    _n_components = _n_features_out  # Code that was written for scikit-learn's class reads this.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _print(progress: Progress) -> None:
    print(f"Iteration {progress.iteration}: objective {progress.objective:.8g}")


def _distance(X: Entries, W: np.ndarray, H: np.ndarray, beta: float) -> float:
    """√(2 · loss). The root is taken in the problem's units, since the loss itself may overflow."""
    problem = as_problem(X, len(H), loss=beta)
    fit = problem.scored(problem.units.scaled("W", W), problem.units.scaled("H", H))
    problem.refine(fit)
    return float(times_power_of_two(math.sqrt(2 * fit.objective), beta * problem.matrix.exponent / 2))
