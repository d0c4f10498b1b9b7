"""Tuning each solver for every number of patches, by its error after equal passes."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from replication import nmf
from replication.datasets import Dataset
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Spec
from replication.experiments.tuning import Search, Settings, finish, ladder
from replication.experiments.tuning.ladders import Ladder
from replication.nmf.solvers import AcceleratedMU, Online
from replication.papers.shi2021.step_and_scale.patch_runs import within_budgets
from replication.papers.shi2021.tuning import KINDS, SEEDS

TUNED: dict[str, Any] = {
    **{name: kind(even_batches=True) for name, kind in KINDS.items()},
    "accelerated MU": AcceleratedMU(),
    "online": Online(),
}
# `auto` is HALS, which it first runs on samples of the columns if there are many.
UNTUNED = {"MU": nmf.MU(), "HALS": nmf.HALS(mixed_precision=True), "auto": "auto"}
# These limits keep the study within half an hour.
MOST_SETTLED_COLUMNS, MOST_TUNED_COLUMNS, MOST_STEPS = 1000, 100_000, 1000


def _carried_over(solver: Any, columns: int) -> Any:
    """The solver of the size before, with a batch that suits this size."""
    if not hasattr(solver, "batch_size"):
        return solver
    if columns > MOST_TUNED_COLUMNS:  # There is no search, so an epoch keeps its number of steps.
        return replace(solver, batch_size=solver.batch_size * columns // MOST_TUNED_COLUMNS)
    return replace(solver, batch_size=max(solver.batch_size, columns // MOST_STEPS))


def _ladders(solver: Any, columns: int) -> dict[str, Ladder]:
    """All of a solver's own ranges. For many columns, only larger batches and a shorter step than it has."""
    if columns <= MOST_SETTLED_COLUMNS:
        return {name: ladder(given, widens=True) for name, given in solver.search_ranges.items()}
    if columns > MOST_TUNED_COLUMNS:
        return {}
    multiples = {"batch_size": (1, 3, 10), "step_ratio": (1, 0.5)}
    return {
        name: ladder([multiple * getattr(solver, name) for multiple in own])
        for name, own in multiples.items()
        if hasattr(solver, name)
    }


def _is_valid(solver: Any, settings: Settings) -> bool:
    try:
        replace(solver, **settings)
    except ValueError:
        return False
    return True


def tuned(
    runner: Runner, faces: Dataset, sizes: Sequence[int], passes: int, trials: int | None
) -> dict[int, dict[str, object]]:
    """The solvers by name, for each number of columns. A search starts from the best settings for the size before."""

    def runs(solver: Any, columns: int, settings: Settings) -> list[Spec]:
        shared = {"data": faces, "columns": columns, "solver": replace(solver, **settings), "passes": passes}
        return [
            Spec(within_budgets, shared | {"seed": seed}) for seed in SEEDS[: 1 + (columns <= MOST_SETTLED_COLUMNS)]
        ]

    best, by_size = dict(TUNED), {}
    for columns in sizes:
        best = {name: _carried_over(solver, columns) for name, solver in best.items()}
        searches = {
            name: Search(
                ladders,
                partial(runs, solver, columns),
                lambda run: run["error"],
                defaults=asdict(solver),
                accepts=partial(_is_valid, solver),
                allowed_trials=trials,
            )
            for name, solver in best.items()
            if (ladders := _ladders(solver, columns))
        }
        finish(runner, list(searches.values()))
        best |= {name: replace(best[name], **search.best.settings) for name, search in searches.items()}
        by_size[columns] = best | UNTUNED
    return by_size
