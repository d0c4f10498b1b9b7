"""Who wins under each setting, from the committed table of `make sensitivity`."""

import numpy as np
import pandas as pd

from replication.core.errors import InputError
from replication.core.wording import listed
from replication.experiments.analysis import statistics
from replication.experiments.verdicts import INCONCLUSIVE, UNSTABLE, WINS, compared, unstable_runs
from replication.papers.shi2021 import FOLDER, rivals, tuning
from replication.papers.shi2021.sensitivity.choices import MAIN, RANK, STEP

# These are where the table lies in a wheel, and in a checkout.
FOLDERS = (FOLDER.parents[1] / "sensitivity", FOLDER.parents[2] / "figures" / "sensitivity")
BEST_STEP = "Each at its best step"


def read() -> pd.DataFrame:
    """The committed runs, one to a row."""
    for folder in FOLDERS:
        if (path := folder / "sensitivity_runs.csv").is_file():
            return pd.read_csv(path)
    raise InputError("The table figures/sensitivity/sensitivity_runs.csv is missing. Run `make sensitivity`.")


def _curves(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """A run's lowest and last error are all of its curve that a comparison looks at."""
    return statistics.paired(runs.assign(curve=list(runs[["lowest", "error"]].to_numpy())), by, "curve")


def with_best_steps(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with one more setting, in which each solver takes the best of its tuned step and the equal ones."""
    parts = [runs]
    for _, own in runs[runs.choice.isin([MAIN, STEP])].groupby(["data", "solver"], sort=False):
        best = rivals.lowest_stable(_curves(own, "setting")) or own.setting.iloc[0]
        parts.append(own[own.setting == best].assign(choice=STEP, setting=BEST_STEP))
    return in_order(pd.concat(parts))


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    """The rows choice by choice, so that a setting which only some data sets have stays among its kind."""
    position = {choice: number for number, choice in enumerate(runs.choice.unique())}
    return runs.sort_values("choice", key=lambda column: column.map(position), kind="stable", ignore_index=True)


def table(runs: pd.DataFrame, margin: float = rivals.MARGIN) -> pd.DataFrame:
    """For each data set, setting and solver: its change in error from its best stable rival's, and the outcome.

    The two readings of SVPAGMU are one method, and so are not each other's rivals.
    """
    rows, keys = [], ["data", "role", "choice", "setting"]
    for key, group in with_best_steps(runs).groupby(keys, sort=False):
        errors = _curves(group, "solver")
        for solver, own in group.groupby("solver", sort=False):
            others = errors.drop(columns=list(rivals.READINGS) if solver in rivals.READINGS else solver)
            rival, unstable = rivals.lowest_stable(others), int(unstable_runs(errors[solver]).sum())
            row = dict(zip(keys, key, strict=True)) | {"solver": solver, "alpha": own.alpha.iloc[0], "rival": rival}
            row |= {"seeds": len(own), "unstable": unstable, "error": np.nan if unstable else own.error.median()}
            if rival and not unstable:
                rows.append(row | rivals.cell(compared("Error", errors[solver], errors[rival], margin)))
            else:  # A solver that alone is stable has won, though by no amount.
                rows.append(row | {"outcome": UNSTABLE if unstable else WINS})
    columns = [*keys, "solver", "alpha", "seeds", "unstable", "error", "rival", "change", "change_low", "change_high"]
    return pd.DataFrame(rows).reindex(columns=[*columns, "outcome"])


def labels(cells: pd.DataFrame) -> list[str]:
    """What each cell of the figure says: the change, or the count of unstable runs."""
    texts = []
    for cell in cells.itertuples():
        if cell.outcome == UNSTABLE:
            texts.append(f"×{cell.unstable}")
        elif np.isnan(cell.change):
            texts.append("alone")
        else:
            number = f"{cell.change:+.{1 if abs(cell.change) < 9.95 else 0}f}".replace("-", "−")
            texts.append(number + ("?" if cell.outcome == INCONCLUSIVE else ""))
    return texts


def summary(title: str, role: str, margin: float = rivals.MARGIN) -> list[str]:
    """For each reading, where it wins against its best rival. Data that was not varied borrows that of its role."""
    runs = read()
    cells = table(runs[runs.data == title] if title in set(runs.data) else runs[runs.role == role], margin)
    sentences = []
    for (data, solver), own in cells[cells.choice != MAIN].groupby(["data", "solver"], sort=False):
        if solver in rivals.READINGS:
            won = [f"“{setting}”" for setting in own.setting[own.outcome == WINS]]
            sentences.append(
                f"In {len(own)} other settings on {rivals.short(data)} at K = {RANK}, the {rivals.READINGS[solver]} "
                f"against its best rival: {rivals.tally(own.outcome)}." + (f" It wins at {listed(won)}." if won else "")
            )
    return sentences


def summary_of_equal_steps() -> str:
    """How each reading compares with the solver that it is built on, when both take the same effective step."""
    runs, tallies = read(), []
    equal = [_curves(group, "solver") for _, group in runs[runs.choice == STEP].groupby(["data", "setting"])]
    for solver, parent in tuning.PARENTS.items():
        found = [str(compared("Error", errors[solver], errors[parent], rivals.MARGIN).outcome) for errors in equal]
        tallies.append(f"the {rivals.READINGS[solver]} against {parent}: {rivals.tally(found)}")
    return f"In the {len(equal)} comparisons of nmf_sensitivity at equal effective steps, {'; and '.join(tallies)}."
