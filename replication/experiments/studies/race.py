"""The budget "until the target": each solver's time to reach one target, as a multiple of the reference's."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from replication import reports
from replication.core import files
from replication.experiments import provenance
from replication.experiments.analysis import statistics
from replication.experiments.problems.racing import Pace, Target, full_run, one_race
from replication.experiments.runs.loading import Recipe
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.studies.data_entries import PosedProblem
from replication.experiments.studies.schema import Race
from replication.experiments.studies.study_file import Study
from replication.experiments.studies.tuning import Tuning
from replication.reports.tables import markdown, markdown_table, write_csv

COLUMNS = ["problem", "solver", "seed", "budget", "threads", "status", "iterations", "seconds", "score", "target"]
ABOUT_FIGURES = (
    "The curves show the first seed on one thread, and each point is a whole call, or for a memoryless peer the sum of "
    "several. In the profile every seed counts as a problem, and a miss is never solved."
)


def hold(study: Study, race: Race, tuning: Tuning, runner: Runner) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs and their curves. A solver races with the settings that were tuned for the study's last budget."""
    solvers, specs, finals = [each.label for each in study.contestants], [], []
    unit = study.budgets[-1].unit if study.budgets else ""
    for posed in study.problems:
        recipes = {each.label: each.changed(tuning.settings(posed, each, unit)).recipe for each in study.contestants}
        finish = race.finish(str(study.reference))
        if isinstance(finish, Pace) and finish.is_shared:
            finals.append(_full_runs(study, posed, recipes, finish, runner))
            finish = _shared_target(finish, finals[-1])
        shared = {"problem": posed.problem, "recipes": recipes, "threads": tuple(race.threads or [1]), "finish": finish}
        labels = {"problem": posed.facts.title, "budget": "target" if study.budgets else "seconds"}
        specs += [Spec(one_race, shared | {"seed": seed}, labels | {"seed": seed}) for seed in study.seeds]
    races = list(zip(specs, runner.results(specs, "Racing", alone=True), strict=True))
    rows = [spec.labels | row for spec, result in races for row in _rows(result, solvers, race.threads or [1])]
    points = [
        spec.labels | {"solver": solvers[int(position)], "seconds": seconds, "score": score / result["target"]}
        for spec, result in races
        for position, seconds, score in np.asarray(result.get("curves", ()))
    ]
    runs = pd.DataFrame(rows, columns=[*COLUMNS, "host", "cpu", "warnings", "message"])
    if finals:
        runs = runs.merge(pd.concat(finals)[["problem", "solver", "seed", "final_score"]], how="left")
    return runs.assign(label=runs.solver), pd.DataFrame(points)


def _full_runs(
    study: Study, posed: PosedProblem, recipes: dict[str, Recipe], pace: Pace, runner: Runner
) -> pd.DataFrame:
    """Where the pacemaker and the reference end, which shows whether speed was bought with a worse minimum."""
    specs = [
        Spec(
            full_run,
            {"problem": posed.problem, "recipe": recipes[solver], "iterations": pace.iterations, "seed": seed},
            {"problem": posed.facts.title, "solver": solver, "seed": seed},
        )
        for seed, solver in product(study.seeds, dict.fromkeys([pace.pacemaker, str(study.reference)]))
    ]
    return runner.run(specs, "Setting the target", alone=True).rename(columns={"score": "final_score"})


def _shared_target(pace: Pace, finals: pd.DataFrame) -> Target:
    """One target from the pacemaker's median score. No solver is given up sooner than the pacemaker's longest run."""
    own = finals[finals.solver == pace.pacemaker]
    patient = pace._replace(patience=max(pace.patience, 1))
    return patient.target(float(own.seconds.max()), float(own.final_score.median()))


def write_report(study: Study, runs: pd.DataFrame, curves: pd.DataFrame, folder: Path) -> str:
    """Write the table and the figures, and return the table as Markdown."""
    libraries = ", ".join(sorted({each.recipe.library for each in study.contestants if each.recipe.library}))
    machine = f"On {provenance.machine_phrase(runs.cpu.unique())}.{f' Peers: {libraries}.' if libraries else ''}"
    notes = [*study.notices, *runs.warnings.dropna().unique(), machine, ABOUT_FIGURES]
    page = markdown_table(_summary(runs, str(study.reference))) + "".join(f"\n{markdown(note)}\n" for note in notes)
    files.write_text(folder / "table.md", page)
    if len(curves):
        _draw(study, runs[runs.threads == runs.threads.iloc[0]], curves[curves.seed == 0], folder)
    return page


def _rows(result: Result, solvers: list[str], counts_of_threads: Sequence[int]) -> Iterator[dict[str, object]]:
    for turn, threads in enumerate(counts_of_threads):
        for position, solver in enumerate(solvers):
            row = result | {"solver": solver, "threads": threads}
            if "timings" in result:
                seconds, score = np.asarray(result["timings"])[turn, position]
                row |= {"seconds": seconds, "score": score, "iterations": np.asarray(result["iterations"])[position]}
                row["status"] = "reached" if score <= result["target"] else "missed"
            yield row


def _costs(runs: pd.DataFrame) -> pd.DataFrame:
    """The seconds by problem and seed, with a column for each solver. A miss costs infinity."""
    costs = runs.assign(cost=runs.seconds.where(runs.status == "reached", np.inf).astype(float))
    return costs.pivot(index=["problem", "seed"], columns="solver", values="cost")[runs.solver.unique()]


def _summary(runs: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Medians over seeds. A ratio is the median of the seeds' ratios, in which a miss of the reference counts as 0.

    If all starts have one target, it is the ratio of the median times instead.
    """
    rows, has_one_target = [], "final_score" in runs
    for (problem, solver), own in runs.groupby(["problem", "solver"], sort=False):
        first = own[own.threads == own.threads.iloc[0]]
        row = {
            "Problem": problem,
            "Solver": solver,
            "On target": f"{(first.status == 'reached').sum()} of {len(first)}",
        }
        row["Score"] = first.message.dropna().iloc[0] if first.score.isna().any() else f"{first.score.median():.3g}"
        if has_one_target:
            row["Final score"] = f"{first.final_score.median():.5g}" if first.final_score.notna().any() else ""
        for threads, same in runs[runs.problem == problem].groupby("threads", sort=False):
            costs, label = _costs(same), "1 thread" if threads == 1 else f"{threads} threads"
            median, spent = costs[solver].median(), same[same.solver == solver].seconds.astype(float).median()
            row[f"ms, {label}"] = f"{1e3 * median:.4g}" if median < np.inf else f"missed in {1e3 * spent:.4g}"
            compared = costs.median().to_frame().T if has_one_target else costs
            ratio = (compared[solver] / compared[reference]).fillna(0).median()
            row[f"Over {reference}, {label}"] = f"{ratio:.3g}×" if solver != reference and ratio < np.inf else ""
        rows.append(row)
    return pd.DataFrame(rows)


def _draw(study: Study, runs: pd.DataFrame, curves: pd.DataFrame, folder: Path) -> None:
    falls_to_zero, prefix = study.metrics[0].measure.floor, "race-" if study.budgets else ""
    axes: dict[str, object] = {"ylabel": "Score / target"} | ({} if falls_to_zero else {"ylim": (0.995, 1.06)})
    log = "xy" if falls_to_zero else "x"
    panels = [reports.Panel("seconds", "score", each, {"problem": each}, log, axes) for each in curves.problem.unique()]
    profile = statistics.profile(_costs(runs)).assign(budget="seconds")
    shares = reports.Panel("seconds_factor", "seconds_share", log="x", axes={"ylim": (-0.03, 1.03)})
    figures = {"curves": (curves, panels, "Score by time"), "profile": (profile, [shares], "Performance profile")}
    for name, (table, own_panels, title) in figures.items():
        figure = reports.lines(table, own_panels)
        reports.save(figure, folder / f"{prefix}{name}", title if study.file.figure_titles else "", study.quick_mark)
        write_csv(folder / f"{prefix}{name}.csv", table)
