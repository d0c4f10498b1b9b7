"""A study's figures, each as PDF, PNG and the CSV of what it shows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from replication.core import wording
from replication.experiments.analysis import convergence, statistics
from replication.experiments.analysis.comparisons import SMALLEST_ERROR
from replication.experiments.analysis.report_tables import provenance_notes, quick_notes
from replication.experiments.analysis.results import FAILED, ProblemFacts, Results
from replication.experiments.analysis.setup_paragraph import budget_phrase
from replication.reports import charts, style
from replication.reports.charts import Panel
from replication.reports.study_page import Picture
from replication.reports.tables import write_csv

WITHIN = 0.01  # In the overview, a run has solved a problem when its error is within this share of the best one.
LARGEST_DRAWN = 1e100  # A larger error is drawn as this one.
MOST_BANDS = 8  # The ranges of more solvers than this would hide their lines.
MOST_NOTICES = 3  # under an overview figure
_COST_AXES = {"epochs": "Epochs", "passes": "Passes over the data", "seconds": "Time (s)"}
_FACTOR_AXES = {
    "epochs": "Epochs, as a multiple of the fewest",
    "passes": "Passes over the data, as a multiple of the fewest",
    "seconds": "Time, as a multiple of the shortest",
}
_SHARE_AXIS = {"ylabel": "Share of runs solved", "ylim": (-0.03, 1.03)}


def seconds_to_solve(results: Results) -> pd.Series:
    """For each row of `results.runs`, the time to come within 1% of the best error from its start, or infinity."""
    return convergence.cost_to_solve(results, "seconds", factor=1 + WITHIN).rename("seconds_to_solve")


@dataclass(frozen=True)
class FigureWriter:
    """Each method writes figures into the folder, and returns what the page needs to show them."""

    results: Results
    folder: Path

    def curves(self, budget: str) -> list[Picture]:
        """The error against the budget's cost, for each problem."""
        results, pictures = self.results, []
        iterates = convergence.sound_curves(results, budget)
        slugs = wording.slugs(problem.title for problem in results.problems)
        for problem in results.problems:
            own = iterates[iterates.problem == problem.title]
            table = convergence.budget_curves(own, budget, results.budgets[budget])
            panel = self._error_panel(table, "label", budget, _COST_AXES[budget])
            legend = self._legend(budget, problem)
            figure = charts.column_lines(self._drawn(table), panel, "label", self._looks(), legend)
            title = f"{problem.title}, within {budget_phrase(results, budget)}"
            picture = Picture(f"curves-{budget}-{slugs[problem.title]}", title, self._curve_caption())
            synthetic = ["Synthetic data."] if problem.synthetic else []
            pictures.append(self._save(picture, figure, table, [*synthetic, *quick_notes(results)]))
        return pictures

    def profiles(self, budget: str) -> list[Picture]:
        """The performance profile of the budget's cost, at each tolerance."""
        results, pictures = self.results, []
        for tolerance in dict.fromkeys(results.tolerances):
            table = convergence.profile(results, budget, tolerance)
            panel = Panel("factor", "share", log="x", steps=True, axes={"xlabel": _FACTOR_AXES[budget], **_SHARE_AXIS})
            figure = charts.column_lines(table, panel, "label", self._looks(), self._legend(budget))
            nearness = f"{tolerance:g}" if results.measures[0].floor else f"{100 * tolerance:g}%"
            picture = Picture(
                f"profile-{budget}-{str(tolerance).replace('.', '_')}",  # LaTeX may take a dot for the extension's.
                f"Performance profile at a tolerance of {nearness}, within {budget_phrase(results, budget)}",
                _profile_caption(nearness),
            )
            pictures.append(self._save(picture, figure, table, provenance_notes(results)))
        return pictures

    def overview(self) -> list[Picture]:
        """The page-wide figures `curves` and `profile`, for the first budget."""
        results = self.results
        budget = next(iter(results.budgets))
        notes = list(results.notices[:MOST_NOTICES])
        if len(results.notices) > MOST_NOTICES:
            notes.append("index.html has further notices.")
        notes += [note for note in provenance_notes(results) if note not in notes]

        curves = convergence.curves_by_epoch(convergence.sound_curves(results, budget))
        panels = []
        for problem in results.problems:
            own = curves[curves.problem == problem.title]
            panels.append(self._error_panel(own, "solver", "iteration", _COST_AXES["epochs"], problem.title))
            panels.append(self._error_panel(own, "solver", "seconds", _COST_AXES["seconds"], problem.title))
        figure = charts.lines(self._drawn(curves), panels, looks=self._looks())
        if budget == "seconds":
            curves = curves.assign(budget=budget)  # This marks every row as one that depends on the clock.
        by_epoch = Picture("curves", "Error by epoch and by time", self._curve_caption(), wide=True)
        self._save(by_epoch, figure, curves, [by_epoch.caption, *notes])

        profile = statistics.profile(convergence.costs_by_start(results, budget, seconds_to_solve(results)))
        axes = {"xlabel": _FACTOR_AXES["seconds"], **_SHARE_AXIS}
        panel = Panel("seconds_factor", "seconds_share", log="x", axes=axes)
        by_time = Picture("profile", "Performance profile of the time", _profile_caption(f"{WITHIN:.0%}"), wide=True)
        self._save(by_time, charts.lines(profile, [panel], looks=self._looks()), profile, [by_time.caption, *notes])
        return [by_epoch, by_time]

    def column_figure(self, picture: Picture, table: pd.DataFrame, panel: Panel) -> Picture:
        """One panel with a line for each `label` of the table."""
        names = {label: label for label in table.label.unique()}
        figure = charts.column_lines(table, panel, "label", self._looks(), names)
        return self._save(picture, figure, table, quick_notes(self.results))

    def _save(self, picture: Picture, figure: Figure, table: pd.DataFrame, notes: list[str]) -> Picture:
        title = picture.title if self.results.titled_figures else ""
        style.save(figure, self.folder / picture.name, title, " ".join(notes))
        write_csv(self.folder / f"{picture.name}.csv", table, digits=7)
        return picture

    def _drawn(self, curves: pd.DataFrame) -> pd.DataFrame:
        hidden = [] if len(self.results.entries) <= MOST_BANDS else ["error_low", "error_high"]
        return _drawable(curves).drop(columns=hidden)

    def _curve_caption(self) -> str:
        shown = "Median and range" if len(self.results.entries) <= MOST_BANDS else "Median"
        return f"{shown} over seeds; failed runs are left out."

    def _looks(self) -> style.Looks:
        return style.distinct_looks(entry.label for entry in self.results.entries)

    def _legend(self, budget: str, problem: ProblemFacts | None = None) -> dict[str, str]:
        """Each label, with the count of its failed runs if it has any."""
        runs = self.results.runs[self.results.runs.budget == budget]
        if problem:
            runs = runs[runs.problem == problem.title]
        names = {}
        for entry in self.results.entries:
            failed = runs.status[runs.label == entry.label].isin(FAILED)
            names[entry.label] = f"{entry.label} ({failed.sum()}/{len(failed)} failed)" if failed.any() else entry.label
        return names

    def _error_panel(self, curves: pd.DataFrame, series: str, cost: str, cost_label: str, problem: str = "") -> Panel:
        """A panel on which the end of every curve shows. The first steps, far above the rest, may leave it."""
        axes: dict[str, object] = {"xlabel": cost_label, "ylabel": self.results.measures[0].label}
        log = "x" if cost == "seconds" else ""
        curves = _drawable(curves)
        curves = curves[np.isfinite(curves.error)]
        if len(curves):
            by_solver = curves.groupby(series).error
            early = curves[curves.error != by_solver.transform("first")].groupby(series).error.first().median()
            least, most = curves.error_low.min(), np.fmax(by_solver.last().max(), early)
            if self.results.measures[0].floor or most > 3 * least:
                log += "y"
                axes["ylim"] = (least / (most / least) ** 0.04 / 1.05, most * (most / least) ** 0.08 * 1.05)
            elif most > least * (1 + 1e-9):
                axes["ylim"] = (least - 0.04 * (most - least), most + 0.08 * (most - least))
        return Panel(cost, "error", problem, {"problem": problem} if problem else {}, log, axes)


def _drawable(curves: pd.DataFrame) -> pd.DataFrame:
    """An error of zero would vanish from a logarithmic axis, and the ticks of one that reaches 1e300 overflow."""
    return curves.assign(**curves[["error", "error_low", "error_high"]].clip(SMALLEST_ERROR, LARGEST_DRAWN))


def _profile_caption(nearness: str) -> str:
    return (
        f"A run has solved its problem once its error is within {nearness} of the lowest with which any solver ended "
        "from that start. A failed run never has."
    )
