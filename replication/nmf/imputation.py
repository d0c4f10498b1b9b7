"""`impute`: fill the gaps of V from a factorisation whose ridge is chosen on held-out gaps."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg, sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.progress import track
from replication.core.warnings import collected, listing_warnings, warn
from replication.nmf import gaps
from replication.nmf.api import factorize
from replication.nmf.inputs import as_weights
from replication.nmf.result import Result

ROUNDS = 3  # Each ridge is scored on so many draws of held-out gaps.
RIDGES = (*10 ** -np.arange(0, 6, 0.5), 0)  # These are shares of a ridge so strong that WH nearly vanishes.
PATIENCE = 2  # The search ends when this many weaker ridges in a row were worse than the best.
TRIAL_TOL = 1e-3  # A closer fit would change the held-out error by far less than its noise.
BYTES_FOR_AN_ENTRY = 48


@dataclass(frozen=True)
class Imputation:
    """A matrix with its gaps filled, and the error to expect in them.

    `impute` returns it.

    Attributes
    ----------
    filled : ndarray or pandas.DataFrame, of shape (M, N)
        V with WH in its gaps. It is dense, and a DataFrame with V's labels if V is one. A row or a column without any
        observed entry stays NaN.
    result : Result
        The factorisation whose WH fills the gaps.
    l2 : tuple of float
        The ridge penalty of that fit, as a pair (on W, on H).
    error : float
        The root mean square error on held-out gaps, in the units of V. It is NaN if nothing could be held out.
    error_of_means : float
        The error of filling the same gaps with the mean of each column, or NaN likewise.
    warnings : tuple of str
        Sentences that say when not to trust the filled entries.

    Examples
    --------
    >>> from replication import nmf
    >>> found = nmf.impute([[1, 2, 4], [2, 4, 8], [3, 6, float("nan")]], 1, l2=(0, 0))
    >>> found.filled.round().tolist()
    [[1.0, 2.0, 4.0], [2.0, 4.0, 8.0], [3.0, 6.0, 12.0]]
    >>> found.error < found.error_of_means
    True
    """

    filled: Any = field(repr=False)
    result: Result = field(repr=False)
    l2: tuple[float, float]
    error: float
    error_of_means: float
    warnings: tuple[str, ...] = ()


@listing_warnings
def impute(
    V: Any,
    rank: int,
    *,
    mask: object = None,
    l2: tuple[float, float] | None = None,
    rng: int | np.random.Generator | None = 0,
    **options: Any,
) -> Imputation:
    """Fill the missing entries of V, and say how large an error to expect there.

    A fit without a penalty can take extreme values in long gaps. So some observed entries are held out, in gaps of the
    same shape as the real ones. The ridge penalty that predicts those entries best is then used to fill the real gaps.

    Parameters
    ----------
    V : array_like of shape (M, N)
        A nonnegative array, DataFrame, masked array or sparse matrix, in which NaN is missing. It is never changed.
    rank : int
        K, the number of components.
    mask : array_like of bool or sparse matrix, of shape (M, N), optional
        True where an entry was observed, as in `factorize`.
    l2 : tuple of float, optional
        A ridge penalty (on W, on H) to use and to score. By default the best one is searched for.
    rng : int or numpy.random.Generator, default 0
        Seeds the held-out gaps and the starts.
    **options
        Further arguments of `factorize`, such as `loss` or `max_epochs`. `init` must be a name.

    Returns
    -------
    Imputation
        The `filled` matrix, whose observed entries are those of V, and the `error` to expect in the others.

    Examples
    --------
    >>> from replication import nmf
    >>> found = nmf.impute([[1, 2, 4], [2, 4, 8], [3, 6, float("nan")]], 1)
    >>> round(float(found.filled[2, 2]))
    12
    """
    if not isinstance(options.get("init"), str | None):
        raise InputError("A given start may have seen the entries that are held out. Give init as a name, or none.")
    values, observed = _values_and_mask(V, mask)
    generator = checks.generator(rng)
    trusted = observed & _have_weight(options.get("weights"), values.shape)
    draws = [hidden for _ in range(ROUNDS) if (hidden := gaps.held_out(observed, generator) & trusted).any()]
    seed = int(generator.integers(2**62))

    @collected()  # A trial may overfit, which is what its score is there to show.
    def trial(hidden: np.ndarray, **changes: Any) -> Result:
        arguments: dict[str, Any] = {"tol": TRIAL_TOL} | options | {"callback": None} | changes
        return factorize(values, rank, mask=observed & ~hidden, rng=seed, **arguments)

    def error_with(ridge: tuple[float, float]) -> float:
        return _held_out_error(values, draws, lambda hidden: _product(trial(hidden, l2=ridge)))

    if l2 is not None or not draws:
        ridge = as_weights("l2", (0, 0) if l2 is None else l2)
        error = error_with(ridge)
    else:
        start = trial(np.zeros_like(observed), init=None, max_epochs=0, starts=1)
        ridge, error = _best_ridge(error_with, _strong_ridge(start.objective, values[trusted]))
    error_of_means = _held_out_error(values, draws, lambda hidden: _column_means(values, trusted & ~hidden))

    is_labelled = hasattr(V, "iloc")
    result = factorize(V if is_labelled else values, rank, mask=observed, rng=seed, l2=ridge, **options)
    if error > error_of_means:
        warn(
            f"Held-out gaps are filled with an error of {error:.4g}, and the column means give {error_of_means:.4g}. "
            "So the factors do not help in gaps of this shape. Try another rank, or fill the gaps with the means."
        )
    elif not draws and not observed.all():
        warn("No gaps like the real ones could be held out, so the error is not known. Check the filled entries.")
    complete = filled(values, observed, result)
    if is_labelled:
        import pandas as pd  # This is slow to import, and a solver does not need it.

        return Imputation(pd.DataFrame(complete, V.index, V.columns), result, ridge, error, error_of_means)
    return Imputation(complete, result, ridge, error, error_of_means)


def filled(values: np.ndarray, observed: np.ndarray, result: Result) -> np.ndarray:
    """The observed values, with WH in the gaps about which they say anything."""
    return np.where(observed, values, np.where(gaps.predictable(observed), _product(result), np.nan))


def _values_and_mask(V: Any, mask: Any) -> tuple[np.ndarray, np.ndarray]:
    """V as a dense array, and where it is neither NaN nor masked."""
    size = BYTES_FOR_AN_ENTRY * math.prod(getattr(V, "shape", ()))
    checks.fits_in_memory("Filling V", size, "Call factorize with a mask, and take the entries that you need from WH.")
    values = checks.array("V", V.data if np.ma.isMaskedArray(V) else V, 2)
    values = values.astype(checks.working_dtype("V", values.dtype), copy=False)
    observed = ~np.isnan(values) & ~np.ma.getmask(V if np.ma.isMaskedArray(V) else values)
    if mask is None:
        return values, observed
    for axis in ("index", "columns"):
        checks.same_labels("mask", mask, axis, "V", V, axis)
    if sparse.issparse(mask):
        stored = mask.tocoo()
        mask = sparse.coo_array((np.ones(len(stored.data), bool), stored.coords), shape=stored.shape)
    given = checks.array("mask", mask, 2)
    if given.shape != values.shape or not np.isin(given, (0, 1)).all():
        raise InputError(f"mask must have V's shape, {values.shape}. Make it True where V was observed, else False.")
    return values, observed & given.astype(bool)


def _have_weight(weights: object, shape: tuple[int, ...]) -> np.ndarray:
    """An entry of weight 0 may hold anything, so no guess is scored against it."""
    if weights is None:
        return np.ones(shape, bool)
    if (given := checks.array("weights", weights, 2)).shape != shape:
        raise InputError(f"weights has shape {given.shape} and V has {shape}. Give each entry of V a weight.")
    return given > 0


def _strong_ridge(loss_at_start: float, entries: np.ndarray) -> float:
    """The ridge whose penalty is about the loss of a random start, since ½(‖W‖² + ‖H‖²) is about ‖V‖.

    Where the loss has left the range of a float, it is taken to be the squared error.
    """
    norm = float(linalg.norm(entries.astype(float)))
    return loss_at_start / norm if norm and 0 < loss_at_start < math.inf else norm


def _best_ridge(error_with: Callable[[tuple[float, float]], float], strong: float) -> tuple[tuple[float, float], float]:
    """Weaken the ridge until the held-out error rises again. Return the best ridge and its error."""
    errors: dict[tuple[float, float], float] = {}
    for share in track(RIDGES, len(RIDGES), "Choosing the ridge"):
        weight = float(f"{share * strong:.2g}")  # A round number can be typed into a later call.
        errors[weight, weight] = error_with((weight, weight))
        if min(list(errors.values())[-PATIENCE:]) > min(errors.values()):
            break
    return min(errors.items(), key=lambda each: each[1])


def _held_out_error(values: np.ndarray, draws: list[np.ndarray], guess: Callable[[np.ndarray], np.ndarray]) -> float:
    """The root mean square error over all draws. `guess` gives a whole matrix without looking at a hidden entry."""
    if not draws:
        return math.nan
    misses = np.concatenate([guess(hidden)[hidden].astype(float) - values[hidden] for hidden in draws])
    return float(linalg.norm(misses, check_finite=False) / math.sqrt(len(misses)))


def _column_means(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    means = values.sum(axis=0, where=known, dtype=float) / np.maximum(known.sum(axis=0), 1)
    return np.broadcast_to(means, values.shape)


def _product(result: Result) -> np.ndarray:
    return result.W @ result.H
