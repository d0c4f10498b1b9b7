"""One factorisation from the command line: its arguments, its progress and the words on its result."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from replication import nmf
from replication.cli import factor_files, nmf_options
from replication.core.errors import InputError
from replication.core.status import Status
from replication.datasets import Dataset, known_components
from replication.experiments.studies.objective_keys import ObjectiveKeys, alters_loss
from replication.nmf.divergence import beta_of, name_of
from replication.nmf.fitting import Progress
from replication.nmf.scoring import History
from replication.nmf.starts import METHODS

PROGRESS_SECONDS = 2


def load(path: Path) -> nmf.Result:
    """A saved result, by its own path or that of its folder."""
    return nmf.Result.load(path / factor_files.RESULT if path.is_dir() else path)


def start(init: str, data: Dataset) -> str | nmf.Result:
    """`init` is a method, or the path of a saved result."""
    if init in METHODS or not Path(init).exists():
        return init
    saved = load(Path(init))
    for theirs, ours in ((saved.row_labels, data.row_labels), (saved.column_labels, data.column_labels)):
        if theirs and theirs != ours:
            raise InputError(f"The labels of {data.name} differ from those in {init}. Give the same matrix.")
    return saved


def problem_arguments(stated: nmf_options.Stated, data: Dataset, init: str | nmf.Result = "random") -> dict[str, Any]:
    """The arguments of `factorize` for these options. A result that is continued gives those that are not stated."""
    keys, fixed_W = nmf_options.as_keys(stated), None
    if isinstance(init, nmf.Result):
        keys = {"loss": init.loss, "l1": list(init.l1), "l2": list(init.l2), "sum_to_one": init.sum_to_one} | keys
        fixed = init.as_fitted().W[:, : init.fixed_columns]
        fixed_W = pd.DataFrame(fixed, columns=init.fixed_names) if init.fixed_columns else None
    if "fixed_W" in keys:
        known = known_components.read(keys["fixed_W"], data)
        fixed_W = pd.DataFrame(known.matrix, columns=known.column_labels)
    objective = ObjectiveKeys.of({key: keys[key] for key in ObjectiveKeys.model_fields if key in keys})
    return objective.options() | {"fixed_W": fixed_W, "starts": keys.get("starts", 1)}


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
            objective = f"objective {now.objective:.6g}, " if alters_loss(self.problem) else ""
            print(f"Epoch {now.iteration}: {objective}relative error {now.relative_error:.6g}", file=sys.stderr)
            self.shown = monotonic()

    def save_best(self) -> None:
        if self.best is None:
            return
        (best, epochs), problem = self.best, self.problem
        result = nmf.Result(
            *(Status.interrupted, Status.interrupted.message, best.W, best.H, best.relative_error),
            history=History(*np.array(epochs).T),
            solver=repr(self.solver),
            objective=best.objective,
            loss=name_of(beta_of(problem.get("loss", 2))),
            fixed_columns=0 if problem["fixed_W"] is None else problem["fixed_W"].shape[1],
            **{key: problem[key] for key in ("l1", "l2", "sum_to_one") if key in problem},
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
        **{name: getattr(result, name) for name in names},
        "objective": finite(result.objective),
        **({"cophenetic": agreed.cophenetic, "stability": agreed.stability.tolist()} if agreed else {}),
        **({"recurrence": agreed.recurrence.tolist()} if agreed else {}),
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def sentences(result: nmf.Result, agreed: nmf.Consensus | None) -> Iterator[str]:
    scores = f"Relative error {result.relative_error:.6g}"
    if result.alters_loss:  # What was minimised comes first.
        scores = f"Objective {result.objective:.8g} ({_name_of_loss(result)}) and {scores.lower()}"
    yield f"{scores} after {len(result.history.seconds) - 1} epochs: {result.status}. {result.message}"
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


def _name_of_loss(result: nmf.Result) -> str:
    names: dict[str | float, str] = {"frobenius": "squared error", "kl": "KL loss", "is": "Itakura–Saito loss"}
    return names.get(result.loss, f"loss {result.loss}")
