"""How near the tuner's default comes to an exhaustive grid, for each stochastic solver on four small data sets.

Both are scored on the tuning's seeds, and their winners again on fresh ones. The grid reaches beyond the declared
ranges, as the tuner may.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from replication import datasets, nmf
from replication.experiments.runs.executors import executor
from replication.experiments.runs.runner import Runner
from replication.experiments.studies.contestants import Contestant
from replication.experiments.studies.study_file import Study, read_study
from replication.experiments.studies.tuning import tune

SOLVERS = ("smu", "svrmu", "sagmu", "svpagmu")
DATA = {
    "planted": {"source": "planted:rows=40,columns=200,rank=5,noise=0.1", "rank": 5},
    "faces": {"source": "results/tuner/faces.npy", "rank": 8},
    "digits": {"source": "results/tuner/digits.npy", "rank": 8},
    "cbcl": {"source": "results/tuner/cbcl.npy", "rank": 6},
}
EPOCHS = 10
FRESH_SEEDS = range(10)
GRID = {
    "batch_size": (3, 5, 7, 10, 14, 20, 40, 100),
    "step_ratio": (0.3, 0.6, 1.0, 1.4, 2.0, 2.8),
    "decay": (0.7, 0.8, 0.9, 0.95, 1.0),
    "h_repeats": (1, 3, 10),
    "theta_min": (0.3, 1.0),
    "theta_max": (0.3, 1.0),
}


def log_errors(V: np.ndarray, rank: int, contestant: Contestant, settings: dict, seeds: range) -> np.ndarray:
    """There is one for each seed. A run that diverges has infinity."""
    with contestant.recipe.building() as build:
        fits = [nmf.factorize(V, rank, build(**settings), max_epochs=EPOCHS, tol=0, rng=seed) for seed in seeds]
    return np.log([np.inf if fit.status == "diverged" else fit.relative_error for fit in fits])


def rows(study: Study, runner: Runner) -> list[dict[str, object]]:
    tuned, found = tune(study, runner), []
    for posed, contestant in product(study.problems, study.contestants):
        V, rank = next(iter(posed.sources.values())).matrix, posed.facts.rank
        names = [name for name in GRID if name in contestant.ladders]
        points = (dict(zip(names, values, strict=True)) for values in product(*(GRID[name] for name in names)))
        grid = list(filter(contestant.accepts, points))
        best = min(grid, key=lambda settings: log_errors(V, rank, contestant, settings, study.tuning_seeds).mean())
        search = tuned.entry(posed, contestant.label, "epochs")
        row = {"data": posed.facts.data, "solver": contestant.label, "trials": search["trials"]}
        row |= {"settled": search["settled"], "grid points": len(grid)}
        for name, seeds in (("tuning seeds", study.tuning_seeds), ("fresh seeds", FRESH_SEEDS)):
            ours, grids = (log_errors(V, rank, contestant, settings, seeds) for settings in (search["settings"], best))
            sound = np.isfinite(ours) & np.isfinite(grids)
            row[f"% above the grid, {name}"] = round(100 * np.expm1(np.mean(ours[sound] - grids[sound])), 2)
        row |= {"fresh runs that diverge": np.isinf(ours).sum(), "with the grid's best": np.isinf(grids).sum()}
        found.append(row)
        print(row, search["settings"], best, file=sys.stderr, flush=True)
    return found


def main() -> None:
    Path("results/tuner").mkdir(parents=True, exist_ok=True)
    np.save(DATA["faces"]["source"], datasets.load("orl").matrix[::37, :200])
    np.save(DATA["digits"]["source"], load_digits().data[:180].T)
    np.save(DATA["cbcl"]["source"], datasets.load("cbcl").matrix[::5, :200])
    content = {
        "budget": {"epochs": EPOCHS},
        "tuning": {},
        "data": DATA,
        "solver": {name: {"use": name} for name in SOLVERS},
    }
    with Runner(executor()) as runner:
        print(pd.DataFrame(rows(read_study(content, "", Path()), runner)).to_string(index=False))


if __name__ == "__main__":
    main()
