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
    """V ≈ WH, with W of shape (M, K) and H of shape (K, N). Pass it to `factorize` as `init` to continue."""

    W: np.ndarray
    H: np.ndarray
    relative_error: float
    history: History
    solver: str
    row_labels: tuple[str, ...] | None = None
    column_labels: tuple[str, ...] | None = None
    _: KW_ONLY
    objective: float = math.nan  # This is the loss plus the penalties and terms. The fields below state the problem.
    loss: str | float = "frobenius"  # It is "frobenius", "kl", "is" or a term's name, or else β.
    l1: tuple[float, float] = (0.0, 0.0)
    l2: tuple[float, float] = (0.0, 0.0)
    fixed_columns: int = 0
    fixed_names: tuple[str, ...] | None = None
    sum_to_one: bool = False
    terms: tuple[str, ...] = ()  # These are their names, with their settings.
    signed_W: bool = False
    weighted: bool = False
    loss_over_expected: float | None = None  # It is near 1 if the weights are 1/variance and the model is right.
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
        return all(getattr(self, name) == getattr(other, name) for name in ("loss", "l1", "l2", "terms", "weighted"))

    def continuing(self, earlier: "Result") -> "Result":
        """This result, with the history of the one from which it started if they have one objective."""
        if not self.has_objective_of(earlier):
            return self
        # Other weights, or another graph, show only in the objective of the pair that both runs share.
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
        """H for new columns, with this W and under the same loss, penalty on H, terms in H and constraint.

        `V_new`, `mask` and `weights` take any form that `factorize` does, and one vector gives one vector. A fit with
        weights needs those of the new columns. A term is prepared anew, so a graph joins the new columns to each other.
        Squared error alone is solved exactly. Otherwise the limits apply, and a warning says if H is unfinished.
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
        """How well this W and the H that `transform` gave explain new columns.

        Parameters
        ----------
        V_new, mask, weights
            As in `factorize`.
        H : (K, N)
            Their coefficients, in the scale and order of this result.

        Returns
        -------
        objective, relative_error : float
            The objective is the fit's own loss, without its penalties and added terms.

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
        """The same WH, with columns of W that sum to 1, and the components in the order of their falling weight.

        A component's weight is the sum of its part of WH. One that is zero stays so, and comes last. The objective
        is still that of the fit, and `transform` answers in the new scale and order. A signed W is measured by
        the sums of its absolute values.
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
        """The result with the scale and order that it had before `normalized`."""
        if self.rescaling is None:
            return self
        scales, back = self.rescaling.scales, np.argsort(self.rescaling.order)
        W, H = (self.W * scales)[:, back], (self.H / np.where(scales > 0, scales, 1)[:, None])[back]
        return replace(self, W=W.astype(self.W.dtype, order="C"), H=H.astype(self.H.dtype), rescaling=None)

    def clusters(self) -> np.ndarray:
        """The strongest component of each column, or −1 if it has none.

        This is H's largest entry after W's columns are scaled to unit sum. H alone would not do, since any scale can be
        moved from a column of W to its row of H. With `sum_to_one` none can, so the largest share is taken as it is.
        """
        fit = self.as_fitted() if self.sum_to_one else self
        H = fit.H[self.rescaling.order] if self.sum_to_one and self.rescaling else self.H
        return strongest_components(self.W, H, self.sum_to_one)

    def frames(self) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """Copies of W and H as DataFrames, with the labels of V's rows and columns."""
        import pandas as pd  # This is slow to import, and a solver does not need it.

        components = self._components()
        W = pd.DataFrame(self.W, self.row_labels and list(self.row_labels), components, copy=True)
        return W, pd.DataFrame(self.H, components, self.column_labels and list(self.column_labels), copy=True)

    def top_rows(self, count: int = 10) -> "pd.DataFrame":
        """A column for each component, which lists its largest rows of W by label, or else by position.

        A row whose entry is zero is not listed, so a column may end in None.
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
        """Write one .npz file, atomically and without pickle."""
        header = {"format": FORMAT, "version": VERSION} | {name: getattr(self, name) for name in _IN_THE_HEADER}
        arrays = {"W": self.W, "H": self.H}
        for name, part in (("history", self.history), ("rescaling", self.rescaling)):
            arrays |= {f"{name}_{key}": values for key, values in (vars(part) if part else {}).items()}
        files.write_archive(Path(path), header, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Result":
        """Read a file that `save` wrote, in this release or an earlier one."""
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
