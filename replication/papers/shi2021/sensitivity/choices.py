"""The settings to try. Each changes one choice, and keeps the rest of what was tuned for the main figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import cycle, islice, repeat
from typing import Any, cast

import numpy as np
import pandas as pd

from replication.experiments.tuning import ladder
from replication.papers.shi2021 import rivals, tuning
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.tasks import StochasticSolver, fit

RANK = 30
MAIN, EPOCHS, PASSES, BATCH, REPEATS, SPACE = "main", "epochs", "passes", "batch", "h_repeats", "space"
LONGEST = 4  # The longest budget is this many times the main one.
MOST_SINGLE_STEPS = 300  # Whole runs of one column to a step take too long on a larger matrix.
SPACE_POINTS = 40  # So many of the admissible settings of each reading are drawn.


@dataclass(frozen=True)
class Setting:
    """One solver's run of `length` epochs, of which the first `epochs` count. Several budgets can share one run."""

    choice: str
    label: str
    solver: StochasticSolver
    length: int
    epochs: int


def settings(name: str, tuned: StochasticSolver, N: int, main: int) -> Iterator[Setting]:
    """Every setting of one solver on a matrix of N columns. `main` is the main figures' number of epochs."""
    longest = LONGEST * main

    def changed(choice: str, label: str, **changes: Any) -> Setting:
        return Setting(choice, label, replace(tuned, **changes), main, main)

    yield Setting(MAIN, f"Main setting, {main} epochs", tuned, longest, main)
    for epochs in (main // 5, main // 2, 2 * main, longest):
        yield Setting(EPOCHS, f"{epochs} epochs", tuned, longest, epochs)
    # A ρ that suits the main budget could end a solver's steps long before the longest one. So it is stretched to give
    # the same last α, up to the largest ρ that is tuned.
    decay = max(tuned.decay, min(tuned.decay ** (1 / LONGEST), tuning.RANGES["decay"]["high"]))
    yield Setting(EPOCHS, f"{longest} epochs, slower decay", replace(tuned, decay=decay), longest, longest)
    for passes in (main, longest):
        yield Setting(PASSES, f"{passes} passes", tuned, longest, passes // rivals.PASSES[name])
    for size in (1, 10, 80):
        yield changed(BATCH, f"Batches of {size}", batch_size=size)
    if N <= MOST_SINGLE_STEPS:  # The steps are b times as many, so an epoch moves W as far as with batches.
        shorter = tuned.step_ratio / tuned.batch_size
        yield changed(BATCH, f"Batches of 1, α/{tuned.batch_size}", batch_size=1, step_ratio=shorter)
    if N % tuned.batch_size:
        yield changed(BATCH, "A short last batch", even_batches=False)
    for repeats in (3, 10):
        yield changed(REPEATS, f"{repeats} updates of h", h_repeats=repeats)


def admissible(reading: StochasticSolver, count: int) -> Iterator[StochasticSolver]:
    """Random settings from the tuner's ranges, each on its own scale, that are the paper's method."""
    rng, ladders = np.random.default_rng(0), {name: ladder(given) for name, given in tuning.RANGES.items()}
    draws = ({name: float(rng.choice(each.given)) for name, each in ladders.items()} for _ in repeat(None))
    for drawn in islice(filter(tuning.is_the_papers_method, draws), count):
        yield replace(reading, **cast(Any, drawn))


def runs_of(experiment: NMFExperiment, role: str, seeds: range) -> pd.DataFrame:
    """A row for each setting, solver and seed, with the `error` curve up to that setting's budget."""
    data, specs, main = experiment.data(role), [], experiment.epochs
    for name, tuned in experiment.solvers(role, RANK).items():
        chosen = [(each, list(seeds)) for each in settings(name, tuned, data.matrix.shape[1], main)]
        drawn = admissible(tuned, experiment.size(SPACE_POINTS, 2)) if name in rivals.READINGS else ()
        chosen += [(Setting(SPACE, "Drawn", solver, main, main), [seed]) for solver, seed in zip(drawn, cycle(seeds))]
        for position, (each, own_seeds) in enumerate(chosen):
            columns = {"role": role, "position": position, "choice": each.choice, "setting": each.label}
            columns |= {"epochs": each.epochs} | {key: getattr(each.solver, key, None) for key in tuning.RANGES}
            arguments: Mapping[str, object] = {"rank": RANK, "epochs": each.length, "seed": own_seeds, "give_up": True}
            specs += experiment.specs(fit, columns, data=data, solver={name: each.solver}, **arguments)
    runs = experiment.run(specs).sort_values("position", kind="stable", ignore_index=True)
    within = [run.error[: run.epochs + 1] for run in runs.itertuples()]
    # What happened after a budget does not count against it.
    ended_early = [len(error) <= epochs for error, epochs in zip(within, runs.epochs, strict=True)]
    return runs.assign(error=within, status=np.where(ended_early, "diverged", ""))


def tidy(runs: pd.DataFrame) -> pd.DataFrame:
    """The table that is committed: each run's last error, which is NaN if it failed, and the lowest on its way."""
    columns = ["data", "role", "choice", "setting", "solver", *tuning.RANGES, "epochs", "seed"]
    last = runs.error.map(lambda error: error[-1]).mask(rivals.failed(runs))
    return runs[columns].assign(error=last, lowest=runs.error.map(np.min))
