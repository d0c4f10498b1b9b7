"""Who wins under each setting, from the committed table of `make sensitivity`."""

import numpy as np
import pandas as pd

from replication.core.errors import InputError
from replication.core.wording import listed
from replication.experiments.analysis import statistics
from replication.experiments.verdicts import INCONCLUSIVE, UNSTABLE, WINS, compared, unstable_runs
from replication.papers.shi2021 import FOLDER, rivals
from replication.papers.shi2021.sensitivity.choices import MAIN, RANK, SPACE

# These are where the table lies in a wheel, and in a checkout.
FOLDERS = (FOLDER.parents[1] / "sensitivity", FOLDER.parents[2] / "figures" / "sensitivity")


def read() -> pd.DataFrame:
    """The committed runs, one to a row."""
    for folder in FOLDERS:
        if (path := folder / "sensitivity_runs.csv").is_file():
            return pd.read_csv(path)
    raise InputError("The table figures/sensitivity/sensitivity_runs.csv is missing. Run `make sensitivity`.")


def _curves(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """A run's lowest and last error are all of its curve that a comparison looks at."""
    return statistics.paired(runs.assign(curve=list(runs[["lowest", "error"]].to_numpy())), by, "curve")


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    """The rows choice by choice, so that a setting which only some data sets have stays among its kind."""
    position = {choice: number for number, choice in enumerate(runs.choice.unique())}
    return runs.sort_values("choice", key=lambda column: column.map(position), kind="stable", ignore_index=True)


def table(runs: pd.DataFrame, margin: float = rivals.MARGIN) -> pd.DataFrame:
    """For each data set, setting and solver: its change in error from its best stable rival's, and the outcome.

    The two readings of SVPAGMU are one method, and so are not each other's rivals.
    """
    rows, keys = [], ["data", "role", "choice", "setting"]
    for key, group in in_order(runs[runs.choice != SPACE]).groupby(keys, sort=False):
        errors = _curves(group, "solver")
        for solver, own in group.groupby("solver", sort=False):
            others = errors.drop(columns=list(rivals.READINGS) if solver in rivals.READINGS else solver)
            rival, unstable = rivals.lowest_stable(others), int(unstable_runs(errors[solver]).sum())
            row = dict(zip(keys, key, strict=True)) | {"solver": solver, "rival": rival}
            row |= {"seeds": len(own), "unstable": unstable, "error": np.nan if unstable else own.error.median()}
            if rival and not unstable:
                rows.append(row | rivals.cell(compared("Error", errors[solver], errors[rival], margin)))
            else:  # A solver that alone is stable has won, though by no amount.
                rows.append(row | {"outcome": UNSTABLE if unstable else WINS})
    columns = [*keys, "solver", "seeds", "unstable", "error", "rival", "change", "change_low", "change_high"]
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


def winning_draws(runs: pd.DataFrame, reading: str, margin: float) -> pd.Series:
    """For each drawn setting on one data set, whether it beat every tuned rival of its seed by the margin."""
    best_rival = runs[(runs.choice == MAIN) & runs.solver.isin(rivals.RIVALS)].groupby("seed").error.min()
    drawn = runs[(runs.choice == SPACE) & (runs.solver == reading)]
    return drawn.error < (1 - margin / 100) * drawn.seed.map(best_rival)


def summary(title: str, role: str, margin: float = rivals.MARGIN) -> list[str]:
    """For each reading, how much of the space bears the claim out. Other data borrows that of its role."""
    runs, sentences = read(), []
    runs = runs[runs.data == title] if title in set(runs.data) else runs[runs.role == role]
    cells = table(runs, margin)
    for solver, reading in rivals.READINGS.items():
        wins = winning_draws(runs, solver, margin)
        won = cells.setting[(cells.solver == solver) & (cells.choice != MAIN) & (cells.outcome == WINS)]
        sentences.append(
            f"On {rivals.short(runs.data.iloc[0])} at K = {RANK}, {wins.sum()} of {len(wins)} settings drawn from the "
            f"tuner's ranges put the {reading} ahead of all three tuned rivals by the margin."
        )
        if len(won):
            sentences.append(f"As tuned, it wins with these other choices: {listed(f'“{each}”' for each in won)}.")
    return sentences
