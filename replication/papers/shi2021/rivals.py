"""SVPAGMU against its rivals, seed by seed, at equal epochs, passes over the data or seconds."""

from itertools import pairwise

import numpy as np
import pandas as pd

from replication.experiments.analysis import statistics
from replication.experiments.verdicts import (
    NO_EFFECT,
    Finding,
    compared,
    unstable_runs,
)
from replication.papers.shi2021.tuning import TABLE_READING

RIVALS = ("SMU", "SVRMU", "SAGMU")
READINGS = {"SVPAGMU": "snapshot reading", TABLE_READING: "table reading"}
# The passes over the data in an epoch. A snapshot costs one.
PASSES = {"SMU": 1, "SVRMU": 2, "SAGMU": 1, "SVPAGMU": 2, TABLE_READING: 1}
# The smallest change of error that matters, in percent. It is about what another random start makes.
MARGIN = 0.5


def with_passes(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(passes=[PASSES[run.solver] * np.arange(len(run.error)) for run in runs.itertuples()])


def failed(runs: pd.DataFrame) -> pd.Series:
    """Whether each run diverged, or was at any time after its start worse than the fit WH = 0."""
    return (runs.status == "diverged") | runs.error.map(lambda error: (error[1:] > 1).any())


def curves(runs: pd.DataFrame, by: str = "solver") -> pd.DataFrame:
    """Each run's errors by seed and solver. Those of a run that failed are NaN."""
    return statistics.paired(runs.assign(error=runs.error.mask(failed(runs))), by, "error")


def unstable(runs: pd.DataFrame) -> pd.Series:
    """Whether each run failed, or ended far above its own best."""
    return failed(runs) | unstable_runs(runs.error)


def at_equal(runs: pd.DataFrame, cost: str) -> pd.DataFrame:
    """Errors by seed and solver when each has spent as much of `cost` as the cheapest whole run of that seed.

    An unstable run has NaN.
    """
    runs = runs.assign(sound=~unstable(runs).to_numpy())
    sound = runs[runs.sound]
    budget = sound[cost].map(lambda spent: spent[-1]).groupby(sound.seed).min()
    errors = [
        np.interp(budget[run.seed], getattr(run, cost), run.error) if run.sound else np.nan for run in runs.itertuples()
    ]
    return statistics.paired(runs.assign(final=errors))


def lowest_stable(errors: pd.DataFrame) -> str | None:
    """The column of curves with the lowest geometric mean of last errors, among those with no unstable run."""
    stable = [name for name in errors if not unstable_runs(errors[name]).any()]
    means = {name: statistics.geometric_mean([np.ravel(run)[-1] for run in errors[name]]).estimate for name in stable}
    return min(means, key=means.__getitem__, default=None)


def ranking(runs: pd.DataFrame) -> str:
    """The solvers from the lowest mean error up. ≈ joins two neighbours unless the first wins by the margin."""
    errors = curves(runs)
    order = np.log(statistics.paired(runs).clip(1e-300)).mean().sort_values(kind="stable").index
    stable = [name for name in order if not unstable_runs(errors[name]).any()]
    signs = [" < " if compared("", errors[a], errors[b], MARGIN).holds else " ≈ " for a, b in pairwise(stable)]
    text = "".join(name + sign for name, sign in zip(stable, [*signs, ""], strict=False))
    return "; ".join(filter(None, [text, *(f"{name} is unstable" for name in order if name not in stable)]))


def short(title: str) -> str:
    """A data set's name, from its title."""
    return title.rpartition(" (")[0]


def cell(finding: Finding) -> dict[str, object]:
    """A comparison as the columns of a table."""
    return {**finding.effect.columns("change"), "outcome": finding.outcome}


def against_smu(runs: pd.DataFrame, first_epoch: int) -> pd.DataFrame:
    """For each solver and epoch, the paired change of its error from SMU's at that epoch and at that time.

    There is none after SMU's runs have ended, nor for a solver with a failed run.
    """
    sound = runs[~runs.solver.isin(runs.solver[failed(runs)])].sort_values("seed", kind="stable")
    smu, rows = sound[sound.solver == "SMU"], []
    for solver, own in sound.groupby("solver", sort=False) if len(smu) else ():
        errors, rivals = np.stack(own.error), {"change": np.stack(smu.error)}
        if "seconds" in runs:
            pairs = zip(own.seconds, smu.seconds, smu.error, strict=True)
            rivals["seconds_change"] = np.array([np.interp(*pair, right=np.nan) for pair in pairs])
        for epoch in range(first_epoch, errors.shape[1]):
            row: dict[str, object] = {"solver": solver, "iteration": epoch}
            for name, theirs in rivals.items():
                is_known = np.isfinite(theirs[:, epoch]).all()
                row |= (statistics.change(errors[:, epoch], theirs[:, epoch]) if is_known else NO_EFFECT).columns(name)
            rows.append(row)
    columns = [f"{name}{end}" for name in ("change", "seconds_change") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["solver", "iteration", *columns])


def changes(runs: pd.DataFrame) -> pd.DataFrame:
    """Each reading's error against each rival's, in percent, at equal epochs, passes and seconds."""
    rows = []
    for (data, rank), group in runs.groupby(["data", "rank"], sort=False):
        errors = {
            "by_epochs": curves(group),
            "by_gradients": at_equal(with_passes(group), "passes"),
            "seconds_equal": at_equal(group, "seconds"),
        }
        for rival in RIVALS:
            row: dict[str, object] = {"problem": f"{short(data)}, K = {rank}", "solver": rival}
            for name, table in errors.items():
                for reading, suffix in zip(READINGS, ("", "_table"), strict=True):
                    finding = compared(name, table[reading], table[rival], MARGIN)
                    row |= finding.effect.columns(name + suffix) | {f"{name}{suffix}_outcome": finding.outcome}
            rows.append(row)
    return pd.DataFrame(rows)


def against(runs: pd.DataFrame, baseline: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group of runs: its change in error from the baseline's, the outcome, and its count of unstable runs."""
    rows, theirs = [], curves(baseline).iloc[:, 0]
    for key, group in runs.groupby(by, sort=False):
        ours = curves(group).iloc[:, 0]
        found = cell(compared("Error", ours, theirs[ours.index], MARGIN))
        rows.append(dict(zip(by, key, strict=True)) | found | {"unstable": int(unstable(group).sum())})
    return pd.DataFrame(rows)
