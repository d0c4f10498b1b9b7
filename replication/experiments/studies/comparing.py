"""From a study to its tidy tables: the reported runs, and the notices about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from replication.core import files
from replication.core.wording import counted, listed, slugs
from replication.experiments import citations, provenance
from replication.experiments.analysis.convergence import seconds_to_solve
from replication.experiments.analysis.results import Components, EntryFacts, Results, caveats_of
from replication.experiments.problems.budgets import OVER_BUDGET
from replication.experiments.problems.interface import FAILED, Budget
from replication.experiments.problems.measuring import measured_run
from replication.experiments.runs.runner import Runner, timing_warning
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.studies.contestants import Contestant, written
from replication.experiments.studies.metric_keys import MACHINE_COLUMNS, NOTE_COLUMNS, RUN_COLUMNS
from replication.experiments.studies.objective_keys import citations_of, phrases
from replication.experiments.studies.study_file import Study
from replication.experiments.studies.tuning import Tuning

FACTORS_VERSION = 1
CURVE_COLUMNS = ["epochs", "passes", "seconds", "error"]


@dataclass(frozen=True)
class FinishedRun:
    labels: dict[str, object]
    result: Result

    def row(self) -> dict[str, object]:
        curve = np.asarray(self.result.get("curve", np.full((1, 4), np.nan)))
        values = {name.removeprefix("metric "): value for name, value in self.result.items() if np.isscalar(value)}
        return values | self.labels | dict(zip(CURVE_COLUMNS, curve[-1].tolist(), strict=True))

    def answer(self) -> dict[str, np.ndarray]:
        found = {name: value for name, value in self.result.items() if name.startswith("answer ")}
        return {name.removeprefix("answer "): np.asarray(value) for name, value in found.items()}


def make_runs(study: Study, tuning: Tuning, runner: Runner) -> list[FinishedRun]:
    """Runs against the clock go one at a time, since two on one machine would slow each other."""
    finished = []
    for budget in study.budgets:
        specs = list(_specs(study, tuning, budget))
        results = runner.results(specs, f"Running by {budget.unit}", alone=budget.unit == "seconds")
        finished += [FinishedRun(spec.labels, result) for spec, result in zip(specs, results, strict=True)]
    return finished


def _specs(study: Study, tuning: Tuning, budget: Budget) -> Iterator[Spec]:
    """Solvers vary fastest, so that the runs which a comparison pairs are timed side by side."""
    for posed, seed, contestant in product(study.problems, study.seeds, study.contestants):
        facts, tuned = posed.facts, contestant.changed(tuning.settings(posed, contestant, budget.unit))
        labels: dict[str, object] = {"problem": facts.title, "data": facts.data, "rank": facts.rank}
        labels |= {"solver": contestant.entry, "label": contestant.label, "seed": seed, "budget": budget.unit}
        labels["settings"] = written(tuned.fixed)
        if entry := tuning.entry(posed, contestant.label, budget.unit):
            labels["settled"] = entry.get("settled", True)
        wanted = [each for each in study.metrics if each.applies(posed.problem) and contestant.is_measured_by(each)]
        is_drawn = (seed, budget) == (0, study.budgets[0])  # The report shows the components of these runs.
        shared = {"seed": seed, "budget": budget, "wanted": wanted, "keep_answer": study.file.keep_factors or is_drawn}
        yield Spec(measured_run, tuned.arguments(posed.problem) | shared, labels)


def tabulate(study: Study, tuning: Tuning, finished: list[FinishedRun]) -> Results:
    everything = pd.DataFrame([run.row() for run in finished])
    measures = [metric.measure for metric in study.metrics]
    columns = [*RUN_COLUMNS, *(each.column for each in measures), *MACHINE_COLUMNS, "competing", *NOTE_COLUMNS]
    runs = everything.reindex(columns=list(dict.fromkeys(columns))).rename(columns={"competing": "seconds_competing"})
    entries = [_facts(study, tuning, each) for each in study.contestants]
    notices = [*study.notices, *tuning.notices, *_notices_of_runs(study, everything), *caveats_of(entries)]
    cited = [key for entry in entries for key in entry.citations]
    cited += [key for posed in study.problems for key in posed.facts.citations]
    results = Results(
        title=study.file.title,
        noun=study.kind.noun,
        runs=runs,
        curves=_curves(finished),
        budgets={budget.unit: budget.limit for budget in study.budgets},
        measures=study.measures,
        rank_by=study.ranked_by.column,
        errors_compare=not study.entries_differ,
        clusters=study.file.clusters,
        components=_components(study, finished),
        problems=[posed.facts for posed in study.problems],
        entries=entries,
        seeds=study.seeds,
        reference=study.reference,
        tuning_trials=study.trials or 0,
        tuning_seeds=study.tuning_seeds if tuning.entries else (),
        searches=tuning.entries,
        tolerances=study.file.tolerances or Results.tolerances,
        notices=notices,
        bibliography={key: study.bibliography[key] for key in [*cited, citations.PROJECT] if key in study.bibliography},
        machine=provenance.machine_phrase(runs.cpu.unique()),
        titled_figures=study.file.figure_titles,
        quick_mark=study.quick_mark,
        about_peers=study.kind.about_peers,
    )
    times = seconds_to_solve(results) if results.errors_compare else np.nan
    runs.insert(runs.columns.get_loc("seconds") + 1, "seconds_to_solve", times)
    return results


def _facts(study: Study, tuning: Tuning, contestant: Contestant) -> EntryFacts:
    """A caveat may depend on the tuned settings, as that on a step ratio above 1 does."""
    own = [each for each in tuning.entries if each["solver"] == contestant.label]
    used = [tuning.settings(posed, contestant, budget.unit) for posed in study.problems for budget in study.budgets]
    stated, options = study.file.solver[contestant.entry], contestant.changed(used[0]).options
    cited = [stated.citation or contestant.declared.citation, *citations_of(options)]
    return EntryFacts(
        label=contestant.label,
        tuned=tuple(dict.fromkeys(name for settings in used for name in settings)),
        trials=max((each["trials"] for each in own), default=0),
        citations=tuple(dict.fromkeys(filter(None, cited))),
        library=contestant.recipe.library,
        settings=written(contestant.settings_beyond_label, ", "),
        parent=None if own else contestant.parent,
        options=tuple(phrases(contestant.options, contestant.normalize, with_settings=False)),
        entry=contestant.entry,
        point=contestant.point,
        label_tex=stated.label_tex,
        caveats=tuple(dict.fromkeys(filter(None, map(contestant.caveat, used)))),
    )


def _components(study: Study, finished: list[FinishedRun]) -> dict[tuple[str, str], Components]:
    data = {posed.facts.title: next(iter(posed.sources.values()), None) for posed in study.problems}
    components: dict[tuple[str, str], Components] = {}
    for run in finished:
        problem, label = str(run.labels["problem"]), str(run.labels["label"])
        if "W" in run.answer() and (source := data[problem]):
            components.setdefault(
                (problem, label), Components(run.answer()["W"], source.image_shape, source.row_labels)
            )
    return components


def _curves(finished: list[FinishedRun]) -> pd.DataFrame:
    keys = ["problem", "label", "seed", "budget"]
    curves = [np.asarray(run.result.get("curve", np.empty((0, 4)))) for run in finished]
    labels = pd.DataFrame([run.labels for run in finished])[keys]
    repeated = labels.loc[labels.index.repeat([len(curve) for curve in curves])].reset_index(drop=True)
    return repeated.join(pd.DataFrame(np.concatenate(curves), columns=CURVE_COLUMNS))


def _notices_of_runs(study: Study, runs: pd.DataFrame) -> Iterator[str]:
    yield from _notices_of_metrics(study, runs)
    if "warnings" in runs:
        warned = runs.assign(sentence=runs.warnings.str.split("\n")).explode("sentence").dropna(subset="sentence")
        # Sentences that differ only in their numbers are given once.
        for _, alike in warned.groupby(warned.sentence.str.replace(r"[\d.e+-]*\d", "", regex=True), sort=False):
            yield f"{counted(len(alike), 'run')} of {listed(alike.label.unique())} warned: {alike.sentence.iloc[0]}"
    for unit, unstarted in runs[runs.message == OVER_BUDGET].groupby("budget", sort=False):
        yield (
            f"In {len(unstarted)} runs of {listed(unstarted.label.unique())}, one iteration took more than the budget "
            f"of {unit}, so they are idle. Raise that budget."
        )
    if "settled" in runs and len(overtuned := runs[(runs.status == "diverged") & runs.settled.notna()]):
        yield (
            f"{counted(len(overtuned), 'run')} of {listed(overtuned.label.unique())} diverged with tuned settings, "
            "which may be the tuning's fault rather than the method's. Raise `seeds` under [tuning]."
        )
    from_svd = dict.fromkeys(each.facts.data for each in study.problems if each.facts.init not in ("random", "unit"))
    if from_svd:
        yield (
            f"An SVD start or SPA is nearly the same for every seed. On {listed(from_svd)} the seeds are therefore no "
            "independent trials of a deterministic solver, and its intervals and p-values overstate the evidence."
        )
    if "passes_counted" in runs:
        uncounted = set(runs.label[(runs.budget == "passes") & runs.passes_counted.eq(False)])
        charges = [
            f"{each.label} ({each.declared.passes_per_epoch:g})"
            for each in study.contestants
            if each.label in uncounted
        ]
        if charges:
            yield f"A solver that takes V whole cannot be counted, and is charged passes per epoch: {listed(charges)}."
    by_the_clock = runs[runs.budget == "seconds"]
    if warning := timing_warning(by_the_clock if len(by_the_clock) else runs):
        yield warning
    elif timing_warning(runs):
        yield "Only the runs with a budget of seconds had the machine to themselves. The others' times are unreliable."


def _notices_of_metrics(study: Study, runs: pd.DataFrame) -> Iterator[str]:
    for metric in study.metrics:
        name = metric.measure.column
        titles = [each.facts.title for each in study.problems if metric.applies(each.problem)]
        labels = [each.label for each in study.contestants if each.is_measured_by(metric)]
        measured = runs[runs.problem.isin(titles) & runs.label.isin(labels) & ~runs.status.isin(FAILED)]
        measured = measured.reindex(columns=[name, f"fault {name}"])
        if empty := measured[name].isna().sum():
            faults = measured[f"fault {name}"].dropna()
            cause = f"failed: {faults.iloc[0]}" if len(faults) else "gave NaN"
            yield f"The metric {name} is left empty in {empty} of {len(measured)} runs, since it {cause}."


def write_factors(finished: list[FinishedRun], folder: Path) -> list[str]:
    """Write each run's answer, and return the files' names. A run that failed has none."""
    problems, labels = (slugs(dict.fromkeys(str(run.labels[key]) for run in finished)) for key in ("problem", "label"))
    names = []
    for run in finished:
        problem, label, budget, seed = (str(run.labels[key]) for key in ("problem", "label", "budget", "seed"))
        names.append(f"factors/{problems[problem]}/{labels[label]}-{budget}-seed{seed}.npz" if run.answer() else "")
        if run.answer():
            files.write_archive(folder / names[-1], {"version": FACTORS_VERSION} | run.labels, run.answer())
    return names
