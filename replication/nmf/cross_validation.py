"""How well a factorisation predicts entries that it has not seen, by holding out blocks (Owen and Perry, 2009).

                 other columns    held-out columns
                +---------------+------------------+
    other rows  |       A       |        B         |
                +---------------+------------------+
    held-out    |       C       |        D         |
                +---------------+------------------+

W is fitted to A and C. The H of the held-out columns is fitted to B, with the upper rows of W. The lower rows of W
times that H then predict D.

Each fit is an ordinary one on a part of V, so a sparse V stays sparse, and its zeros are fitted and predicted like all
other entries.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.status import Status
from replication.core.warnings import collected
from replication.matrices.matrix import Entries
from replication.nmf import fitting
from replication.nmf.api import factorize
from replication.nmf.coefficients import best_coefficients
from replication.nmf.inputs import as_problem
from replication.nmf.problem import Factors, Problem

FOLDS = 5
PREDICTION_EPOCHS, TOLERANCE = 100, 1e-3  # A closer fit would change the held-out loss by far less than its noise.
SMOOTHING = (1e-9, 1e-3, 0.02, 0.1)  # `_smoothed` mixes in each of these shares, and the best prediction counts.
LEAST_SHARE = 0.01  # In the smoothing, an empty row or column counts as this share of an ordinary one.
STATED = ("loss", "l1", "l2", "fixed_W", "sum_to_one", "terms", "weights", "signed_W")


class FoldScore(NamedTuple):
    held_out_loss: float
    """The loss on the held-out columns, as a share of `CrossValidation.magnitude`."""
    held_out_error: float
    fit_error: float


@dataclass(frozen=True)
class CrossValidation:
    """The columns and the rows of V, each dealt into folds. All ranks meet the same folds."""

    problem: Problem
    V: Entries
    mask: Entries | None
    column_folds: np.ndarray
    row_folds: np.ndarray
    seed: int
    options: dict[str, Any]
    weights: Entries | None = None

    @classmethod
    def of(cls, V: object, rank: int, rng: object = 0, mask: Any = None, **options: Any) -> "CrossValidation":
        """Check the arguments of `factorize` for ranks up to this one, and deal the folds."""
        stated = {name: options.pop(name) for name in STATED if name in options}
        problem = as_problem(np.asarray(V) if isinstance(V, np.memmap) else V, rank, mask, **stated)
        if problem.has_terms:
            raise InputError(
                f"Held-out entries are predicted from the loss and the penalties alone, so "
                f"{(*problem.terms.names, problem.loss_name)[0]} cannot take part. Choose the rank by stability."
            )
        if problem.matrix.entries is None:
            raise InputError("Choosing a rank needs V as one array or file. Give a sample of its columns.")
        if min(problem.shape) < FOLDS:
            raise InputError(f"V has shape {problem.shape}. To hold some out, give {FOLDS} or more rows and columns.")
        if not isinstance(options.get("init"), str | None):
            raise InputError("One start cannot serve for all ranks and folds. Give init as a name, or leave it out.")
        if (weights := problem.weights) is not None:
            mask = None  # The weights are zero where V was not observed.
        elif sparse.issparse(mask) and not np.ma.isMaskedArray(V) and stated.get("weights") is None:
            mask = sparse.csr_array(mask)
        else:
            mask = problem.mask
        generator = checks.generator(rng)
        row_folds, column_folds = (generator.permutation(count) % FOLDS for count in problem.shape)
        seed = int(generator.integers(2**62))
        options = {"tol": TOLERANCE} | options
        return cls(problem, problem.matrix.entries, mask, column_folds, row_folds, seed, options, weights)

    @property
    def magnitude(self) -> float:
        """The size of the loss of a fit that explains nothing, in the units of the data."""
        problem = self.problem
        return float(problem.in_data_units(problem.loss.magnitude(problem.matrix)))

    @collected()  # What is doubtful about a fit to a part of V need not be so for the whole.
    def score(self, rank: int, fold: int) -> FoldScore:
        """Fit W without one fold of the columns, and predict each of their entries."""
        problem = self.problem
        kept, hidden = np.flatnonzero(self.column_folds != fold), np.flatnonzero(self.column_folds == fold)
        fixed_Wt, share = problem.constraints.fixed_Wt, len(kept) / problem.shape[1]
        stated: dict[str, Any] = {"loss": problem.beta, "sum_to_one": problem.sum_to_one, "signed_W": problem.signed_W}
        # A loss over fewer columns would give the penalty on W more weight, so that is cut by the same share.
        stated |= {"l1": (share * problem.l1[0], problem.l1[1]), "l2": (share * problem.l2[0], problem.l2[1])}
        fit = factorize(
            self.V[:, kept],
            rank,
            mask=_columns(self.mask, kept),
            weights=_columns(self.weights, kept),
            rng=self.seed + fold,
            fixed_W=None if fixed_Wt is None else fixed_Wt.T,
            **stated | self.options,
        )
        if fit.status is Status.diverged:
            raise InputError(f"A fit at rank {rank} diverged, so the ranks cannot be compared. {fit.message}")

        V, mask, weights = self.V[:, hidden], _columns(self.mask, hidden), _columns(self.weights, hidden)
        W, H = predicting_factors(V, fit.W, self.row_folds, mask, weights, **stated)
        candidates = _smoothed(W, H, self.row_folds, fit.W @ fit.H.mean(axis=1)) if problem.beta <= 1 else [(W, H)]
        held_out = as_problem(V, rank, mask, loss=problem.beta, weights=weights, signed_W=problem.signed_W)
        best = min(fitting.score(held_out, W, H) for W, H in candidates)
        magnitude = problem.loss.magnitude(problem.matrix) or 1.0
        return FoldScore(best.objective / magnitude, best.relative_error, fit.relative_error)


def _columns(matrix: Entries | None, chosen: np.ndarray) -> Entries | None:
    return None if matrix is None else matrix[:, chosen]


def predicting_factors(
    V: Entries,
    W: np.ndarray,
    row_folds: np.ndarray,
    mask: Entries | None = None,
    weights: Entries | None = None,
    **stated: Any,
) -> Factors:
    """Two factors whose product predicts each fold of V's rows from W and the other rows alone.

    They hold a copy of the components for each fold, which is zero outside that fold's rows.
    """
    copies, coefficients = [], []
    for fold in np.unique(row_folds):
        copies.append(W * (row_folds == fold)[:, None])
        known = np.flatnonzero((row_folds != fold) & W.any(axis=1))  # A row of zeros says nothing about H.
        observed, stated["weights"] = (None if each is None else each[known] for each in (mask, weights))
        if not len(known) or any(_is_empty(each) for each in (observed, stated["weights"])):
            coefficients.append(np.zeros((W.shape[1], V.shape[1])))
            continue
        share = float(np.mean(row_folds != fold))  # The loss covers only this share of the rows, so the penalty does.
        scaled = stated | {name: (0, share * stated[name][1]) for name in ("l1", "l2") if name in stated}
        coefficients.append(best_coefficients(V[known], W[known], observed, PREDICTION_EPOCHS, TOLERANCE, **scaled)[0])
    return np.hstack(copies), np.vstack(coefficients)


def _is_empty(mask: Entries | None) -> bool:
    return mask is not None and not (mask.any() if isinstance(mask, np.ndarray) else mask.nnz)


def _smoothed(W: np.ndarray, H: np.ndarray, row_folds: np.ndarray, mean_column: np.ndarray) -> list[Factors]:
    """The prediction, mixed with various shares of one that is positive everywhere.

    For β ≤ 1, predicting zero for a positive entry has an infinite loss. That happens for a word that is in no topic.
    The positive prediction is the mean column of the fit, scaled to the predicted sum of each fold of each column.
    """
    profile = mean_column + LEAST_SHARE * mean_column.mean()
    profiles = profile[:, None] * (row_folds[:, None] == np.arange(FOLDS))
    predicted_sums = (W.sum(axis=0)[:, None] * H).reshape(FOLDS, -1, H.shape[1]).sum(axis=1)
    sizes = predicted_sums / np.where(profile.any(), profiles.sum(axis=0), 1)[:, None] + LEAST_SHARE
    return [(np.hstack([W, profiles]), np.vstack([(1 - share) * H, share * sizes])) for share in SMOOTHING]
