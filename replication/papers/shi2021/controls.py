"""The dull explanations of a gain from switching θ: a longer step, or a weight that need not switch at all."""

from dataclasses import replace

import pandas as pd

from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.tasks import Reading
from replication.papers.shi2021.tuning import PARENTS, TABLE_READING

# The snapshot reading blows up at a weight that the table reading bears, so its grid is shorter and finer.
WEIGHTS = {"SVPAGMU": [0.6, 0.7, 0.8, 0.9, 1.0], TABLE_READING: [0.2, 0.4, 0.6, 0.8, 1.0]}
SWITCHED, PARENT, SAME_STEP, FIXED = "switched", "parent", "same step", "fixed"


def runs_of(experiment: NMFExperiment, role: str, rank: int, seeds: range) -> pd.DataFrame:
    """For each `reading`, the runs of each `variant`: switched, its tuned parent, the parent at the same step, fixed θ.

    The controls keep the reading's other settings. The fixed values are a grid, with the two that the switch uses.
    """
    tuned, switches, parts = experiment.solvers(role, rank), experiment.switching(role, rank), []
    for name, parent in PARENTS.items():
        reading = tuned[name]
        assert isinstance(reading, Reading)
        # The parent's effective step is α/3, and the reading's is α times its `unit_step`.
        alpha = round(3 * reading.step_ratio * float(switches.unit_step[name]), 3)
        same_step = replace(tuned[parent], step_ratio=alpha, decay=reading.decay)
        weights = sorted({*WEIGHTS[name][:: experiment.size(1, 2)], reading.theta_min, reading.theta_max})
        variants: dict[str, dict[str, object]] = {
            PARENT: {parent: tuned[parent]},
            SWITCHED: {f"switched, {reading.theta_min:g} or {reading.theta_max:g}": reading},
            SAME_STEP: {f"{parent} at α = {alpha:.2f}": same_step},
            FIXED: {f"θ/N = {c:g}": replace(reading, theta_min=c, theta_max=c) for c in weights},
        }
        for variant, solvers in variants.items():
            # Without `give_up` the tuned solvers' runs are those of the main figures, and are not made again.
            options = {} if variant in (PARENT, SWITCHED) else {"give_up": True}
            runs = experiment.fits(role, rank, solvers, False, seed=seeds, **options)
            parts.append(runs.assign(reading=name, variant=variant, share_of_min=switches.share_of_min[name]))
    return pd.concat(parts, ignore_index=True)
