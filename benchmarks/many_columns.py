"""The time to come within 1% and 0.2% of the best loss on very many columns, with and without sampling them first.

Without sampling, `auto` is the solver of release 0.2.0. Each time is that of a whole call, on one thread.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import report
from replication import datasets, nmf
from replication.datasets.faces import patches
from replication.experiments.runs.stopwatch import timed
from replication.nmf.solvers.block_newton import BlockNewton

SEEDS, MOST_EPOCHS, NEARNESS = range(2), 100, (0.01, 0.002)
# Each case has the images, the side of a patch, the columns, the rank and the loss.
CASES = [
    ("orl", 12, 200_000, 16, "frobenius"),
    ("cbcl", 8, 1_000_000, 10, "frobenius"),
    ("orl", 8, 200_000, 8, "kl"),
]


def rows(name: str, side: int, columns: int, rank: int, loss: str) -> list[dict[str, str]]:
    fit = partial(nmf.factorize, patches(datasets.load(name), side, columns).matrix, rank, tol=0, loss=loss)
    solvers = {"sampled": "auto", "whole": nmf.HALS(mixed_precision=True) if loss == "frobenius" else BlockNewton()}
    # The root of the objective is proportional to the relative error, if the loss is squared error.
    curves = {
        (label, seed): np.sqrt(fit(solver, max_epochs=MOST_EPOCHS, rng=seed).history.objective)
        for label, solver in solvers.items()
        for seed in SEEDS
    }
    best, found = min(curve[-1] for curve in curves.values()), []
    for nearness in NEARNESS:
        row = {"V": f"{name}, {side**2}×{columns:,}, K = {rank}, {loss}", "Within": f"{nearness:.1%}"}
        medians = {}
        for label, solver in solvers.items():
            epochs = [
                min(np.flatnonzero(curves[label, seed] <= (1 + nearness) * best), default=MOST_EPOCHS) for seed in SEEDS
            ]
            calls = (
                partial(fit, solver, max_epochs=int(count), rng=seed) for seed, count in zip(SEEDS, epochs, strict=True)
            )
            medians[label] = np.median([timed(call)[0] for call in calls])
            ends = np.median([curves[label, seed][-1] for seed in SEEDS]) / best - 1
            row[label] = f"{medians[label]:.2f} s, epochs {'/'.join(map(str, epochs))}, ends at +{ends:.3%}"
        found.append(row | {"Ratio": f"{medians['whole'] / medians['sampled']:.1f}"})
    return found


def main() -> None:
    with threadpool_limits(1):
        table = pd.DataFrame([row for case in CASES for row in rows(*case)])
    report(Path("results/many_columns.md"), {"Very many columns": table})


if __name__ == "__main__":
    main()
