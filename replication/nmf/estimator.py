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
    """X ≈ WH, with samples as rows. It takes the place of `sklearn.decomposition.NMF`, and has its objective:

        loss(X, WH) + alpha_W · n_features · P(W) + alpha_H · n_samples · P(H),
        where P(F) = l1_ratio · ΣF + ½ (1 − l1_ratio) · ‖F‖².

    Parameters
    ----------
    n_components : int, "auto" or None
        The last two mean the number of features, or the rank of a custom start.
    init : None, "random", "nndsvd", "nndsvda", "nndsvdar", "spa" or "custom"
        None is "nndsvda" where the rank allows it, and otherwise "random".
    solver : a name or an object, as in `factorize`. "cd" means "auto".
    beta_loss : "frobenius", "kullback-leibler", "itakura-saito" or a number β
    tol, max_iter : `tol` and `max_epochs` of `factorize`.
    random_state : int, RandomState or None
    alpha_W, alpha_H, l1_ratio : the penalties above. `alpha_H="same"` takes `alpha_W`.
    verbose : int
        If it is positive, print the objective after each iteration.
    shuffle : bool
        It has no effect: the problem is the same in any order of the coordinates, and our solvers have their own.

    Attributes
    ----------
    components_, n_components_, n_iter_ : as in scikit-learn.
    reconstruction_err_ : √(2 · loss), which is ‖X − WH‖ for squared error.
    status_ : how the fit ended.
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
        self.fit_transform(X, y, W, H)
        return self

    def fit_transform(
        self, X: object, y: object = None, W: np.ndarray | None = None, H: np.ndarray | None = None
    ) -> np.ndarray:
        """Fit, and return W. The arguments W and H are the start for ``init="custom"``.

        For squared error without a penalty, W is solved exactly at the end, and so is `transform(X)`.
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
        """The best nonnegative coefficients for each row, under the same loss and penalty."""
        check_is_fitted(self)
        return self._coefficients(self._checked(X, reset=False))

    def inverse_transform(self, X: object) -> np.ndarray:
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
