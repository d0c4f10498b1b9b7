"""`replicate track`: today's study, run on the user's solvers as they were at each of their commits."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from replication import reports
from replication.core.errors import InputError
from replication.experiments import folders
from replication.experiments.problems.interface import FAILED
from replication.experiments.problems.measuring import Measure
from replication.experiments.runs.runner import Runner
from replication.experiments.studies import commits, running
from replication.experiments.studies.study_file import Study, read_study
from replication.experiments.studies.tuning import tune
from replication.reports.tables import write_csv

WRITTEN = ("history.csv", "history.png", "history.pdf")
CELL = ["problem", "budget", "label"]
STANDARD_ERRORS = 3  # A change is noise unless it is so many standard errors of the seeds' paired changes.
LEAST_CHANGE = 0.001  # It is also noise if it is below this share of the value,
LEAST_CHANGE_OF_TIME = 0.1  # or below this share of a race's time.


@dataclass(frozen=True)
class History:
    folder: Path
    commits: list[str]
    regressions: list[str]
    """A sentence for each solver, problem and budget on which the last commit is worse than the one before it."""


def track(file: Path, revisions: str | None, out: Path | None, quick: bool, execution: running.Execution) -> History:
    path, content = running.read_file(file)
    out = out or Path("results", f"{path.stem}-history{'-quick' if quick else ''}")
    folders.check(out, WRITTEN, quick)
    repository = commits.repository_of(path.parent)
    tracked = commits.listed(repository, revisions)
    today = read_study(content, str(path), path.parent, quick)
    if not any(each.references for each in today.contestants):
        raise InputError(f'{path} names no solver of your own. Add one, as in use = "mine.py:Mine".')

    with execution.runner(today.file.time_limit) as runner, TemporaryDirectory() as temporary:
        parts = [_runs_at(commit, repository, today, runner).assign(commit=commit) for commit in tracked]
        history = pd.concat(parts, ignore_index=True)
        history = history[list(max(parts, key=lambda part: part.shape[1]))].assign(format_version=running.RUNS_VERSION)
        measure, values = _measured(today, history)
        write_csv(Path(temporary, "history.csv"), history)
        _draw(values, measure, tracked, Path(temporary, "history"), today.quick_mark)
        command = f"replicate track {path.name} {revisions or ''}".strip()
        manifest = running.manifest_of(today, command, out, execution.time_limit) | {"commits": tracked}
        folders.publish(Path(temporary), out, manifest)
    return History(out, tracked, list(_regressions(values, measure, *tracked[-2:])) if len(tracked) > 1 else [])


def _runs_at(commit: str, repository: Path, today: Study, runner: Runner) -> pd.DataFrame:
    """The data, the metrics and the study are today's, so that all commits are measured alike."""
    print(f"Commit {commit[:7]}", file=sys.stderr, flush=True)
    with commits.files_at(repository, commit) as copy:
        solvers_folder = copy / today.folder.resolve().relative_to(repository)
        try:
            study = read_study(today.content, "", today.folder, today.quick, solvers_folder)
        except InputError as error:
            message = str(error).replace(str(copy.resolve()), commit[:7])
            print(f"Warning: the study cannot be run at {commit[:7]}. {message}", file=sys.stderr)
            return _failed_runs(today, message)
        _refuse_code_of_the_working_tree(study, repository)
        return running.measure(study, tune(study, runner), runner).runs


def _refuse_code_of_the_working_tree(study: Study, repository: Path) -> None:
    paths = (path for each in study.contestants for reference in each.references for path in reference.code.hashes())
    if path := next((path for path in paths if Path(path).resolve().is_relative_to(repository)), None):
        raise InputError(
            f"{path} is imported from the working tree, so every commit would run today's code. Name the solver by "
            'its path from the study, as in use = "../src/mine/solver.py:Mine", and import its package relatively.'
        )


def _failed_runs(study: Study, message: str) -> pd.DataFrame:
    budgets = [budget.unit for budget in study.budgets] or ["seconds"]
    labels = [each.label for each in study.contestants if each.references]
    rows = product((posed.facts.title for posed in study.problems), budgets, labels, study.seeds)
    return pd.DataFrame(list(rows), columns=[*CELL, "seed"]).assign(status="crashed", message=message)


def _measured(study: Study, history: pd.DataFrame) -> tuple[Measure, pd.DataFrame]:
    """What is tracked, and its `value` in each run. That is NaN for a run that failed or missed its target."""
    measure = study.ranked_by if study.budgets else Measure("seconds", "Seconds to the target", ratio_scale=True)
    runs = history[history.budget != "target"].reindex(columns=["commit", *CELL, "seed", "status", measure.column])
    return measure, runs.assign(value=runs[measure.column].astype(float).mask(runs.status.isin([*FAILED, "missed"])))


def _regressions(values: pd.DataFrame, measure: Measure, before: str, last: str) -> Iterator[str]:
    least = LEAST_CHANGE_OF_TIME if measure.column == "seconds" else LEAST_CHANGE
    for (problem, budget, label), runs in values[values.commit.isin([before, last])].groupby(CELL, sort=False):
        by_seed = runs.pivot(index="seed", columns="commit", values="value")
        if by_seed.shape[1] < 2:
            continue
        where, failures = f"{label} on {problem}, by {budget}", by_seed.isna().sum()
        if failures[last] > failures[before]:
            yield f"{where}: {failures[last]} runs failed, against {failures[before]} before."
            continue
        paired = by_seed.dropna()
        scaled = np.log(paired.clip(lower=1e-14)) if measure.ratio_scale else paired / paired.abs().mean(axis=None)
        loss = (scaled[last] - scaled[before]) * (-1 if measure.higher_is_better else 1)
        if loss.mean() > np.fmax(least, STANDARD_ERRORS * loss.sem()):
            yield f"{where}: {measure.label} went from {paired[before].mean():.6g} to {paired[last].mean():.6g}."


def _draw(values: pd.DataFrame, measure: Measure, tracked: list[str], stem: Path, note: str) -> None:
    numbered = values.assign(position=values.commit.map(tracked.index))
    table = numbered.groupby([*CELL, "position"], sort=False).value.agg(value="mean", value_low="min", value_high="max")
    ticks = list(range(len(tracked)))[::-1][:: -(-len(tracked) // 5)]
    axes = {"xlabel": "Commit", "ylabel": measure.label, "xticks": ticks}
    axes["xticklabels"] = [tracked[position][:7] for position in ticks]
    panels = [
        reports.Panel("position", "value", f"{problem}, by {budget}", {"problem": problem, "budget": budget}, axes=axes)
        for problem, budget in values[["problem", "budget"]].drop_duplicates().itertuples(index=False)
    ]
    reports.save(reports.lines(table.reset_index().sort_values("position"), panels, "label"), stem, note=note)
