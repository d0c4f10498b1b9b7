"""A study's tuning: a search for each contestant, problem and budget, on seeds that no reported run uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from replication.core.wording import listed
from replication.experiments.problems.interface import FAILED, Budget
from replication.experiments.problems.measuring import measured_run
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.studies.contestants import Contestant, written
from replication.experiments.studies.data_entries import PosedProblem
from replication.experiments.studies.study_file import Study
from replication.experiments.tuning import records, rounds
from replication.experiments.tuning.records import TunedEntry
from replication.experiments.tuning.search import Condition, Search, Settings

SEEDS_OF_A_LEADER = 8  # Unless the study gives `trials`, each new best trial is checked for failure on so many seeds.


@dataclass(frozen=True)
class Tuning:
    entries: Sequence[TunedEntry] = ()
    """An entry's `data` is the title of its problem, and its `solver` the label of its contestant."""
    notices: Sequence[str] = ()

    def entry(self, posed: PosedProblem, label: str | None, unit: str) -> TunedEntry | None:
        wanted = (posed.facts.title, label, unit)
        return next((each for each in self.entries if (each["data"], each["solver"], each["budget"]) == wanted), None)

    def settings(self, posed: PosedProblem, contestant: Contestant, unit: str) -> Settings:
        """The contestant's tuned settings. An ablation that has none of its own takes its parent's."""
        entry = self.entry(posed, contestant.label, unit) or self.entry(posed, contestant.parent, unit)
        tuned = entry["settings"] if entry else {}
        return {name: value for name, value in tuned.items() if name not in contestant.fixed}


def tune(study: Study, runner: Runner) -> Tuning:
    searches: dict[tuple[int, str, str], Search] = {}
    for budget in study.budgets:
        for position, posed in enumerate(study.problems):
            rivals = {each.label: _search(study, posed, each, budget) for each in study.contestants if each.ladders}
            for label, search in rivals.items():
                search.special_cases = [each for each in rivals.values() if each.ladders.keys() < search.ladders.keys()]
                searches[position, label, budget.unit] = search
    rounds.finish(runner, list(searches.values()), foretell=True)

    entries, by_label = [], defaultdict(list)
    for (position, label, unit), search in searches.items():
        posed = study.problems[position]
        hashes = " ".join(data.sha256 for data in posed.sources.values())
        by_label[label].append((posed.facts.title, search))
        if search.trials:
            entries.append(records.entry(search, posed.facts.title, hashes, posed.facts.rank, label))
            entries[-1]["budget"] = unit
    return Tuning(entries, [notice for label, own in by_label.items() for notice in _notices(label, own)])


def _search(study: Study, posed: PosedProblem, contestant: Contestant, budget: Budget) -> Search:
    wanted = [] if study.ranked_by.column == "error" else [study.ranking_metric]

    def runs(seeds: range, settings: Settings) -> list[Spec]:
        shared = contestant.changed(settings).arguments(posed.problem) | {"budget": budget, "wanted": wanted}
        return [Spec(measured_run, shared | {"seed": seed, "curve": False}) for seed in seeds]

    # The lowest error often lies at the brink of divergence, and in the ranking one failure outweighs any gain.
    further_seeds = range(study.tuning_seeds.stop, study.tuning_seeds.start + SEEDS_OF_A_LEADER)
    never_fails = Condition(partial(runs, further_seeds), _share_of_failures, 0, "failed")
    return Search(
        contestant.ladders,
        partial(runs, study.tuning_seeds),
        partial(_value, study.ranked_by.column),
        measure=study.ranked_by,
        defaults=contestant.defaults,
        accepts=contestant.accepts,
        allowed_trials=study.trials,
        condition=None if study.trials else never_fails,
        alone=budget.unit == "seconds",
    )


def _share_of_failures(results: Sequence[Result]) -> float:
    return float(np.mean([result["status"] in FAILED for result in results]))


def _value(column: str, result: Mapping[str, Any]) -> float:
    return float(np.asarray(result["curve"])[-1, 3] if column == "error" else result.get(f"metric {column}", np.nan))


def _notices(label: str, searches: Sequence[tuple[str, Search]]) -> Iterator[str]:
    """What a reader must know about one contestant's searches. Each comes with the title of its problem."""
    trials = [trial for _, search in searches for trial in search.trials.values()]
    sound = [search for _, search in searches if search.trials and np.isfinite(search.best.score)]
    if hopeless := dict.fromkeys(title for title, search in searches if search not in sound):
        yield f"Every trial of {label} failed on {'; '.join(hopeless)}."
    if faulty := [trial for trial in trials if trial.fault]:
        yield (
            f"{sum(np.isinf(trial.score) for trial in trials)} of the {len(trials)} trials of {label} failed, so it "
            "had less tuning. Check its ranges; one of whole numbers needs `integer = true`. "
            f"With {written(faulty[0].settings, ', ')}: {faulty[0].fault}"
        )
    if unsettled := [search for search in sound if not search.settled]:
        remedy = "Leave `trials` out" if unsettled[0].allowed_trials else "Tune fewer settings, or use more seeds,"
        yield (
            f"The search for {label} has not settled in {len(unsettled)} of {len(searches)} tunings, so a win over it "
            f"there is inconclusive. {remedy} to let it settle."
        )
    if untried := _untried(sound):
        yield f"The trials of {label} were too few for these listed values: {untried}."
    edges = Counter(
        f"{name} = {search.best.settings[name]} is the {end} value tried"
        for search in sound
        for name, end in search.edges().items()
    )
    if edges:
        found = "; ".join(f"{edge} (best in {times} of {len(searches)} tunings)" for edge, times in edges.items())
        yield f"The best settings of {label} lie at the edge of a range: {found}. Widen it if the solver allows that."


def _untried(searches: Sequence[Search]) -> str:
    values: Mapping[str, dict[str, None]] = defaultdict(dict)
    for search in searches:
        for name, untried in search.untried_values().items():
            values[name].update(dict.fromkeys(map(str, untried)))
    return "; ".join(f"{name} = {listed(untried)}" for name, untried in values.items())
