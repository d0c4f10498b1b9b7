"""What `factorize` returns, and its stored form."""

import math
import zipfile
from dataclasses import KW_ONLY, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from replication.core import checks, driver, files
from replication.core.errors import InputError
from replication.core.status import Status
from replication.core.wording import listed
from replication.nmf.coefficients import scored, transformed
from replication.nmf.divergence import NAMES
from replication.nmf.fitting import Score
from replication.nmf.scoring import History
from replication.nmf.term import Term, involves
from replication.nmf.terms import as_terms, names_a_term

if TYPE_CHECKING:
    import pandas as pd

FORMAT, VERSION = "replication.nmf.Result", 3
_IN_THE_HEADER = (
    *("status", "message", "relative_error", "solver", "row_labels", "column_labels"),
    *("objective", "loss", "l1", "l2", "fixed_columns", "sum_to_one"),
    *("fixed_names", "warnings", "terms", "signed_W", "weighted", "loss_over_expected"),
)
_SINCE_VERSION_3: dict[str, Any] = {
    "fixed_names": None,
    "warnings": (),
    "terms": (),
    "signed_W": False,
    "weighted": False,
    "loss_over_expected": None,
}
TRANSFORM_EPOCHS, TRANSFORM_TOL = 1000, 1e-6
NO_CLUSTER = -1
Labels = tuple[str, ...] | None


@dataclass(frozen=True)
class Rescaling:
    """Component k is the fit's component `order[k]`, with its column of W divided by `scales[k]`."""

    order: np.ndarray
    scales: np.ndarray

    def applied_to(self, H: np.ndarray) -> np.ndarray:
        """The fit's H, or one column of it, in the new scale and order."""
        with np.errstate(over="ignore"):
            return np.nan_to_num((H[self.order].T * self.scales).T.astype(H.dtype, order="C"), copy=False)


@dataclass(frozen=True)
class Stated:
    """The loss and the terms as objects. They may hold a user's code, so they are never saved."""

    loss: str | float | Term
    terms: tuple[Term, ...]

    @classmethod
    def from_names(cls, loss: str | float, terms: tuple[str, ...]) -> "Stated":
        """Only our own terms can be made again, and only if all their settings are in their names."""
        names = (*terms, loss) if isinstance(loss, str) and loss not in NAMES else terms
        if lost := [name for name in names if not names_a_term(name) or "<" in name]:
            raise InputError(
                f"This result was fitted with {listed(lost)}, of which its file holds only the name, so it cannot fit "
                "or score new columns. State the objective again, as in "
                "factorize(V_new, rank, fixed_W=result.W, loss=..., terms=...)."
            )
        return cls(loss, as_terms(terms))


@dataclass(frozen=True)
class Result(driver.Outcome):
    """A factorisation V ≈ WH, with the problem that it solves and how its run ended.

    `factorize` and `Result.load` return it. Pass it to `factorize` as `init` to continue from its factors.

    Attributes
    ----------
    W : ndarray of shape (M, K)
        The components, one in each column.
    H : ndarray of shape (K, N)
        The coefficients. Column j says how much of each component there is in sample j.
    objective : float
        The loss plus the penalties and the terms.
    relative_error : float
        ‖V − WH‖ / ‖V‖ in the Frobenius norm, over the observed entries and under every loss. Any weights count in it.
    status : Status
        How the run ended.
    converged : bool
        Whether the status is "converged".
    message : str
        What the status means, and what to try.
    warnings : tuple of str
        Sentences that say when not to trust the result, each with its cause and its remedy. An ordinary fit has none.
    history : History
        The arrays `objective`, `seconds` and `relative_error`, with an entry for each epoch. Entry 0 is the start.
    solver : str
        The solver that ran, with its settings. For "auto" it is the one that was chosen.
    row_labels, column_labels : tuple of str or None
        The labels of V's rows and columns, if it had any.
    loss : str or float
        "frobenius", "kl", "is" or the name of a term, and otherwise the β of the divergence.
    l1, l2 : tuple of float
        The weights of the penalties, as pairs (on W, on H).
    fixed_columns : int
        How many of the first columns of W were held fixed.
    fixed_names : tuple of str or None
        The names of those columns, if `fixed_W` had any.
    sum_to_one, signed_W : bool
        The constraints that `factorize` was given.
    terms : tuple of str
        The names of the added terms, with their settings.
    weighted : bool
        Whether the entries of V had weights. The weights themselves are not kept.
    loss_over_expected : float or None
        Twice the weighted loss, over the count of readings less the count of unknowns. It is near 1 if the weights are
        1/variance and the model is right. It is None without weights, or with too few readings.

    Examples
    --------
    >>> from replication import nmf
    >>> V = [[4, 1, 2], [1, 5, 2], [3, 3, 1]]
    >>> first = nmf.factorize(V, 2, "mu", max_epochs=3, tol=0)
    >>> longer = nmf.factorize(V, 2, "mu", init=first, max_epochs=4, tol=0)
    >>> len(first.history.objective), len(longer.history.objective)
    (4, 8)
    >>> longer.objective < first.objective
    True
    """

    W: np.ndarray
    H: np.ndarray
    relative_error: float
    history: History
    solver: str
    row_labels: tuple[str, ...] | None = None
    column_labels: tuple[str, ...] | None = None
    _: KW_ONLY
    objective: float = math.nan
    loss: str | float = "frobenius"
    l1: tuple[float, float] = (0.0, 0.0)
    l2: tuple[float, float] = (0.0, 0.0)
    fixed_columns: int = 0
    fixed_names: tuple[str, ...] | None = None
    sum_to_one: bool = False
    terms: tuple[str, ...] = ()
    signed_W: bool = False
    weighted: bool = False
    loss_over_expected: float | None = None
    stated: Stated | None = field(default=None, compare=False)
    rescaling: Rescaling | None = None  # `normalized` sets this. The problem above is that of `as_fitted()`.

    def __repr__(self) -> str:
        terms = f", terms={list(self.terms)}" if self.terms else ""
        problem = f", loss={self.loss!r}{terms}, objective={self.objective:.6g}" if self.alters_loss else ""
        if self.loss_over_expected is not None:
            problem += f", loss_over_expected={self.loss_over_expected:.4g}"
        return (
            f"Result(status={self.status}{problem}, relative_error={self.relative_error:.6g}, "
            f"epochs={len(self.history.objective) - 1}, W{self.W.shape}, H{self.H.shape}, solver={self.solver})"
        )

    @property
    def alters_loss(self) -> bool:
        """Whether the objective is anything but ½‖V − WH‖²."""
        return self.loss != "frobenius" or any(self.l1) or any(self.l2) or bool(self.terms) or self.weighted

    def has_objective_of(self, other: "Result") -> bool:
        """Whether both results have the same loss, penalties and terms, and both or neither have weights."""
        return all(getattr(self, name) == getattr(other, name) for name in ("loss", "l1", "l2", "terms", "weighted"))

    def continuing(self, earlier: "Result") -> "Result":
        """This result, with the history of the one from which it started put first if both have the same objective."""
        if not self.has_objective_of(earlier):
            return self
        # A result does not keep its weights or its graph. If they have changed, the new run's objective at its start
        # differs from the earlier run's at its end.
        if (self.weighted or self.terms) and not math.isclose(
            self.history.objective[0], earlier.objective, rel_tol=1e-5
        ):
            return self
        return replace(self, history=earlier.history.continued_by(self.history))

    def is_better_than(self, other: "Result") -> bool:
        """Whether the objective is lower. On data of extreme size both may overflow, and then the error decides."""
        return (self.objective, self.relative_error) < (other.objective, other.relative_error)

    def transform(
        self,
        V_new: object,
        mask: object = None,
        *,
        weights: Any = None,
        max_epochs: int = TRANSFORM_EPOCHS,
        tol: float = TRANSFORM_TOL,
    ) -> np.ndarray:
        """Find the coefficients H of new columns, with this W held fixed.

        The loss, the penalty on H, the terms in H and the constraint are those of the fit. A term is prepared anew, so
        a graph joins the new columns to each other. Squared error without a mask, weights, terms or `sum_to_one` is
        solved exactly. Otherwise the limits apply, and a warning says if H has not converged.

        Parameters
        ----------
        V_new : array_like of shape (M, n) or (M,)
            The new columns, in any form that `factorize` takes.
        mask : array_like of bool or sparse matrix, of shape (M, n), optional
            True where an entry was observed, as in `factorize`.
        weights : array_like or sparse matrix, of shape (M, n), optional
            The weight of each new entry. They must be given if the fit had weights.
        max_epochs : int, default 1000
            The limit on epochs.
        tol : float, default 1e-6
            The tolerance, as in `factorize`.

        Returns
        -------
        ndarray of shape (K, n) or (K,)
            The coefficients, in the scale and order of this result. One vector gives one vector.

        Examples
        --------
        >>> from replication import nmf
        >>> fit = nmf.factorize([[1, 2], [3, 6]], 1).normalized()
        >>> fit.transform([[2, 5], [6, 15]]).round(2)
        array([[ 8., 20.]])
        """
        if self.weighted and weights is None:
            raise InputError("This result was fitted with weights. Give those of the new columns too, or all ones.")
        objects = self.stated or Stated.from_names(self.loss, self.terms)
        stated = {name: getattr(self, name) for name in ("l1", "l2", "sum_to_one", "signed_W")}
        stated |= {"loss": objects.loss, "terms": [term for term in objects.terms if involves(term, "H")]}
        stated["weights"] = np.asarray(weights)[:, None] if np.ndim(weights) == 1 else weights
        H = transformed(self.as_fitted().W, self.row_labels, V_new, mask, max_epochs, tol, **stated)
        return self.rescaling.applied_to(H) if self.rescaling else H

    def score(self, V_new: object, H: np.ndarray, mask: object = None, *, weights: object = None) -> Score:
        """Measure how well this W explains new columns, with the H that `transform` gave for them.

        Parameters
        ----------
        V_new : array_like of shape (M, n) or (M,)
            The new columns, in any form that `factorize` takes.
        H : ndarray of shape (K, n) or (K,)
            Their coefficients, in the scale and order of this result.
        mask : array_like of bool or sparse matrix, of shape (M, n), optional
            True where an entry was observed, as in `factorize`.
        weights : array_like or sparse matrix, of shape (M, n), optional
            The weight of each new entry.

        Returns
        -------
        objective : float
            The loss of the fit on the new columns, without its penalties and added terms.
        relative_error : float
            The norm of the residual over that of the new columns.

        Examples
        --------
        >>> from replication import nmf
        >>> fit, new = nmf.factorize([[1, 2], [2, 4]], 1, loss="kl"), [[3], [5]]
        >>> round(fit.score(new, fit.transform(new)).objective, 3)
        0.031
        """
        fit = replace(self, H=checks.array("H", H, 1, 2).reshape(len(H), -1))
        if len(fit.H) != len(self.H):
            raise InputError(f"H has {len(fit.H)} rows, and the rank is {len(self.H)}. Give what transform returned.")
        fit, loss = fit.as_fitted(), (self.stated or Stated.from_names(self.loss, ())).loss
        return scored(V_new, fit.W, fit.H, mask, loss=loss, weights=weights, signed_W=self.signed_W)

    def normalized(self) -> "Result":
        """Rescale the columns of W to sum to 1, and put the heaviest component first.

        WH stays the same. A component's weight is the sum of its part of WH. One that is zero stays so, and comes last.
        A signed W is measured by the sums of its absolute values.

        Returns
        -------
        Result
            A new result. Its objective is still that of the fit, and its `transform` answers in the new scale and
            order. `as_fitted` undoes the change.

        Examples
        --------
        >>> from replication import nmf
        >>> fit = nmf.factorize([[1, 2], [3, 6]], 1).normalized()
        >>> fit.W.round(2).tolist(), fit.H.round(2).tolist()
        ([[0.25], [0.75]], [[4.0, 8.0]])
        """
        fit = self.as_fitted()
        sums = abs(fit.W).sum(axis=0, dtype=float)
        order = np.argsort(-sums * fit.H.sum(axis=1, dtype=float), kind="stable")
        divisors = np.where(sums > 0, sums, 1)[order]
        # Under sum_to_one a column of zeros has a real share in H, which must be kept.
        rescaling = Rescaling(order, divisors if self.sum_to_one else sums[order])
        W = (fit.W[:, order] / divisors).astype(fit.W.dtype, order="C")
        return replace(fit, W=W, H=rescaling.applied_to(fit.H), rescaling=rescaling)

    def as_fitted(self) -> "Result":
        """Undo `normalized`.

        Returns
        -------
        Result
            The result with the scale and order that the solver gave it.

        Examples
        --------
        >>> import numpy as np
        >>> from replication import nmf
        >>> fit = nmf.factorize([[1, 2], [3, 6]], 1)
        >>> np.allclose(fit.normalized().as_fitted().W, fit.W)
        True
        """
        if self.rescaling is None:
            return self
        scales, back = self.rescaling.scales, np.argsort(self.rescaling.order)
        W, H = (self.W * scales)[:, back], (self.H / np.where(scales > 0, scales, 1)[:, None])[back]
        return replace(self, W=W.astype(self.W.dtype, order="C"), H=H.astype(self.H.dtype), rescaling=None)

    def clusters(self) -> np.ndarray:
        """Assign each column of V to its strongest component.

        That is the largest entry in its column of H, after the columns of W are scaled to unit sum. H alone would not
        do, since any scale can be moved from a column of W to its row of H. With `sum_to_one` none can be moved, so the
        largest share is taken as it is.

        Returns
        -------
        ndarray of int, of shape (N,)
            The number of each column's component, counted from 0. It is −1 for a column that uses no component.

        Examples
        --------
        >>> from replication import nmf
        >>> fit = nmf.factorize([[9, 8, 0], [0, 0, 5]], 2, init="nndsvd").normalized()
        >>> fit.clusters().tolist()
        [0, 0, 1]
        """
        fit = self.as_fitted() if self.sum_to_one else self
        H = fit.H[self.rescaling.order] if self.sum_to_one and self.rescaling else self.H
        return strongest_components(self.W, H, self.sum_to_one)

    def frames(self) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """Copy W and H into DataFrames, with the labels of V's rows and columns.

        Returns
        -------
        W : pandas.DataFrame of shape (M, K)
            It has the labels of V's rows as its index.
        H : pandas.DataFrame of shape (K, N)
            It has the labels of V's columns as its columns.

        Examples
        --------
        >>> import pandas as pd
        >>> from replication import nmf
        >>> V = pd.DataFrame([[1, 2], [3, 6]], index=["rain", "wind"], columns=["May", "June"])
        >>> W, H = nmf.factorize(V, 1).frames()
        >>> list(W.index), list(H.columns)
        (['rain', 'wind'], ['May', 'June'])
        """
        import pandas as pd  # This is slow to import, and a solver does not need it.

        components = self._components()
        W = pd.DataFrame(self.W, self.row_labels and list(self.row_labels), components, copy=True)
        return W, pd.DataFrame(self.H, components, self.column_labels and list(self.column_labels), copy=True)

    def top_rows(self, count: int = 10) -> "pd.DataFrame":
        """List the rows of W that are largest in each component, such as the top words of a topic.

        Parameters
        ----------
        count : int, default 10
            The number of rows to list for each component.

        Returns
        -------
        pandas.DataFrame
            A column for each component, with the labels of its rows or else their positions. A row whose entry is zero
            is not listed, so a column may end in None.

        Examples
        --------
        >>> import pandas as pd
        >>> from replication import nmf
        >>> V = pd.DataFrame([[1, 2], [5, 10], [3, 6]], index=["rain", "wind", "snow"])
        >>> nmf.factorize(V, 1).top_rows(2)[0].tolist()
        ['wind', 'snow']
        """
        import pandas as pd

        rows = np.argsort(-self.W, axis=0, kind="stable")[: checks.integer("count", count, 1)]
        names = np.array(self.row_labels or range(len(self.W)), object)[rows]
        names[np.take_along_axis(self.W, rows, axis=0) == 0] = None
        places = pd.RangeIndex(1, len(rows) + 1, name="place")
        return pd.DataFrame(names, places, self._components(), dtype=object)

    def component_names(self) -> list[str]:
        """The name that `fixed_W` gave to each component, or else "component 1" and so on."""
        order, given = self.rescaling.order if self.rescaling else range(len(self.H)), self.fixed_names or ()
        return [given[k] if k < len(given) else f"component {place}" for place, k in enumerate(order, 1)]

    def _components(self) -> "pd.Index":
        import pandas as pd

        return pd.Index(self.component_names() if self.fixed_names else range(len(self.H)), name="component")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result to one .npz file, atomically and without pickle.

        The file keeps the factors, the history, the status, the labels and the problem: `loss`, `l1`, `l2`,
        `fixed_columns`, `sum_to_one`, `signed_W`, the names of the `terms`, whether it was `weighted`, and
        `loss_over_expected`. It holds neither the weights nor the code of your own terms.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its folder is made if it does not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from replication import nmf
        >>> with TemporaryDirectory() as folder:
        ...     nmf.factorize([[1, 2], [3, 6]], 1).save(Path(folder, "fit.npz"))
        ...     Path(folder, "fit.npz").exists()
        True
        """
        header = {"format": FORMAT, "version": VERSION} | {name: getattr(self, name) for name in _IN_THE_HEADER}
        arrays = {"W": self.W, "H": self.H}
        for name, part in (("history", self.history), ("rescaling", self.rescaling)):
            arrays |= {f"{name}_{key}": values for key, values in (vars(part) if part else {}).items()}
        files.write_archive(Path(path), header, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Result":
        """Read a result that `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : str or path-like
            The .npz file.

        Returns
        -------
        Result
            The saved result. A file of version 1 opens as squared error, and one of version 2 without warnings or
            names.

        Examples
        --------
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from replication import nmf
        >>> with TemporaryDirectory() as folder:
        ...     nmf.factorize([[1, 2], [3, 6]], 1, l2=(0.1, 0.1)).save(Path(folder, "fit.npz"))
        ...     nmf.Result.load(Path(folder, "fit.npz")).l2
        (0.1, 0.1)
        """
        try:
            header, arrays = files.read_archive(Path(path))
            if header["format"] == FORMAT and header["version"] <= VERSION:
                history = History(*(arrays[f"history_{name}"] for name in ("objective", "seconds", "relative_error")))
                header = _from_version_1(header, history) if header["version"] == 1 else header
                fields = {name: (_SINCE_VERSION_3 | header)[name] for name in _IN_THE_HEADER}
                fields["status"] = Status(header["status"])
                fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
                if "rescaling_order" in arrays:
                    fields["rescaling"] = Rescaling(arrays["rescaling_order"], arrays["rescaling_scales"])
                return cls(W=arrays["W"], H=arrays["H"], history=history, **fields)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a saved result ({error}). Give a file that `save` wrote.") from error
        raise InputError(
            f"{path} holds {header['format']} version {header['version']}; this release reads {FORMAT} up to "
            f"version {VERSION}. Upgrade the package."
        )


def strongest_components(W: np.ndarray, H: np.ndarray, sum_to_one: bool) -> np.ndarray:
    """See `Result.clusters`."""
    parts = H if sum_to_one else H * abs(W).sum(axis=0, dtype=float)[:, None]
    return np.where(parts.any(axis=0), parts.argmax(axis=0), NO_CLUSTER)


def _from_version_1(header: dict[str, Any], history: History) -> dict[str, Any]:
    """Version 1 knew only squared error. Its answer was the last epoch, or the best if the run was interrupted."""
    is_interrupted = header["status"] == Status.interrupted
    epoch = np.nanargmin(np.abs(history.relative_error - header["relative_error"])) if is_interrupted else -1
    problem = {"loss": "frobenius", "l1": (0.0, 0.0), "l2": (0.0, 0.0), "fixed_columns": 0, "sum_to_one": False}
    return header | problem | {"objective": float(history.objective[epoch])}
