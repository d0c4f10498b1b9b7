"""One factorisation from the command line: its start, its progress and the words on its result."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from replication import nmf
from replication.cli import factor_files
from replication.core.errors import InputError
from replication.core.status import Status
from replication.core.warnings import warn
from replication.datasets import Dataset
from replication.nmf import coefficients
from replication.nmf.divergence import beta_of, name_of
from replication.nmf.fitting import Progress, Score
from replication.nmf.result import TRANSFORM_EPOCHS, TRANSFORM_TOL
from replication.nmf.scoring import History
from replication.nmf.starts import METHODS
from replication.nmf.term import Term
from replication.nmf.terms import describe

PROGRESS_SECONDS = 2


def load(path: Path) -> nmf.Result:
    """A saved result, by its own path or that of its folder."""
    return nmf.Result.load(path / factor_files.RESULT if path.is_dir() else path)


def saved_start(init: str) -> nmf.Result | None:
    """`init` is a method, or the path of a saved result."""
    return None if init in METHODS or not Path(init).exists() else load(Path(init))


def check_labels(saved: nmf.Result, init: str, data: Dataset) -> None:
    for theirs, ours in ((saved.row_labels, data.row_labels), (saved.column_labels, data.column_labels)):
        if theirs and theirs != ours:
            raise InputError(f"The labels of {data.name} differ from those in {init}. Give the same matrix.")


def new_coefficients(saved: nmf.Result, V: object, mask: object, problem: dict[str, Any]) -> tuple[np.ndarray, Score]:
    """H for new columns under this problem, with their loss and their error."""
    of_the_loss = {key: problem[key] for key in ("loss", "weights", "signed_W") if key in problem}
    if problem.keys() & {"terms", "weights", "signed_W"} or isinstance(problem.get("loss"), Term):
        W = saved.as_fitted().W
        arguments: dict[str, Any] = problem | {"fixed_W": W, "max_epochs": TRANSFORM_EPOCHS, "tol": TRANSFORM_TOL}
        fit = nmf.factorize(V, W.shape[1], mask=mask, **arguments)
        if not fit.converged:
            warn(f"H did not converge, and ended as {fit.status}. Check its loss against that of the fit.")
        H = saved.rescaling.applied_to(fit.H) if saved.rescaling else fit.H
        return H, coefficients.scored(V, W, fit.H, mask, **of_the_loss)
    H = saved.transform(V, mask)
    return H, coefficients.scored(V, saved.W, H, mask, **of_the_loss)


def labelled(result: nmf.Result, data: Dataset) -> nmf.Result:
    return replace(result, row_labels=data.row_labels, column_labels=data.column_labels)


class Recorder:
    """Follows the runs. It shows the progress, and can save the best epoch if the runs cannot be waited for."""

    def __init__(
        self, out: Path, data: Dataset, solver: object, init: str | nmf.Result, problem: dict[str, Any]
    ) -> None:
        self.out, self.data, self.solver, self.init, self.problem = out, data, solver, init, problem
        self.best: tuple[Progress, list[tuple[float, float, float]]] | None = None
        self.epochs: list[tuple[float, float, float]] = []  # These are the rows of the present run's History.
        self.shown = monotonic()

    def record(self, now: Progress) -> None:
        if now.iteration == 1:
            self.epochs = [(math.nan, 0.0, math.nan)]  # No callback sees the start.
        self.epochs.append((now.objective, now.seconds, now.relative_error))
        if self.best is None or now.objective <= self.best[0].objective:
            self.best = now, self.epochs
        if monotonic() - self.shown > PROGRESS_SECONDS:
            alters_loss = self.problem.keys() & {"loss", "l1", "l2", "terms", "weights"}
            objective = f"objective {now.objective:.6g}, " if alters_loss else ""
            print(f"Epoch {now.iteration}: {objective}relative error {now.relative_error:.6g}", file=sys.stderr)
            self.shown = monotonic()

    def save_best(self) -> None:
        if self.best is None:
            return
        (best, epochs), problem = self.best, self.problem
        loss = problem.get("loss", 2)
        result = nmf.Result(
            *(Status.interrupted, Status.interrupted.message, best.W, best.H, best.relative_error),
            history=History(*np.array(epochs).T),
            solver=repr(self.solver),
            objective=best.objective,
            loss=describe(loss) if isinstance(loss, Term) else name_of(beta_of(loss)),
            terms=tuple(map(describe, problem.get("terms", ()))),
            weighted="weights" in problem,
            fixed_columns=0 if problem["fixed_W"] is None else problem["fixed_W"].shape[1],
            **{key: problem[key] for key in ("l1", "l2", "sum_to_one", "signed_W") if key in problem},
        )
        if isinstance(earlier := self.init, nmf.Result) and result.has_objective_of(earlier):
            if earlier.is_better_than(result):
                return
            result = result.continuing(earlier)
        factor_files.save(self.out, labelled(result, self.data))
        saved = self.out / factor_files.RESULT
        print(f"Interrupted within an epoch. Wrote the best factors so far to {saved}.", file=sys.stderr)


def summary(result: nmf.Result, agreed: nmf.Consensus | None) -> dict[str, object]:
    """What `--json` prints. An objective that has overflowed is null."""
    (M, K), N = result.W.shape, result.H.shape[1]
    names = ("relative_error", "status", "message", "solver", "loss", "l1", "l2", "fixed_columns", "sum_to_one")
    return {
        **{"shape": (M, N), "rank": K, "epochs": len(result.history.seconds) - 1},
        **{name: getattr(result, name) for name in (*names, "terms", "signed_W", "loss_over_expected")},
        "objective": finite(result.objective),
        **({"cophenetic": agreed.cophenetic, "stability": agreed.stability.tolist()} if agreed else {}),
        **({"recurrence": agreed.recurrence.tolist()} if agreed else {}),
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def sentences(result: nmf.Result, agreed: nmf.Consensus | None) -> Iterator[str]:
    scores = f"Relative error {result.relative_error:.6g}"
    if result.alters_loss:  # What was minimised comes first.
        scores = f"Objective {result.objective:.8g} ({' + '.join(_parts_of_objective(result))}) and {scores.lower()}"
    yield f"{scores} after {len(result.history.seconds) - 1} epochs: {result.status}. {result.message}"
    if result.loss_over_expected is not None:
        yield (
            f"The weighted loss is {result.loss_over_expected:.4g} times its expected value. That is near 1 if the "
            "weights are 1/uncertainty² and the model is right."
        )
    if agreed:
        yield (
            f"Over {len(agreed.objectives)} starts the cophenetic coefficient is {agreed.cophenetic:.3f}, and the "
            f"least stable component has a mean cosine of {agreed.stability.min():.3f}. Both are 1 if all starts agree."
        )
        yield (
            f"{np.sum(agreed.recurrence == 1)} of the {agreed.rank} components came back in every run. Their medians, "
            f"in median_W.csv, fit with a relative error of {agreed.median.relative_error:.6g}."
        )


def on_new_columns(fit: nmf.Result, count: int, loss: float, error: float) -> str:
    return (
        f"The loss of the new columns is {loss:.8g} ({_name_of_loss(fit)}), or {loss / count:.4g} a column, and their "
        f"relative error is {error:.6g}. The fit had an objective of {fit.objective / fit.H.shape[1]:.4g} a column, "
        f"and a relative error of {fit.relative_error:.6g}."
    )


def _parts_of_objective(result: nmf.Result) -> list[str]:
    return [_name_of_loss(result), *(name for name in ("l1", "l2") if any(getattr(result, name))), *result.terms]


def _name_of_loss(result: nmf.Result) -> str:
    names: dict[str | float, str] = {"frobenius": "squared error", "kl": "KL loss", "is": "Itakura–Saito loss"}
    return ("weighted " if result.weighted else "") + names.get(result.loss, f"loss {result.loss}")
