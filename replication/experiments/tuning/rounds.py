"""Running searches side by side. Each round is one list of runs, so that an executor can spread it."""

import sys
from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

from replication.core.wording import counted
from replication.experiments.problems.interface import FAILED
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.tuning.search import USUAL_TRIALS_PER_SETTING, Search, Settings, Trial

ROUNDS_TO_FORETELL = 6  # The cost of a run depends on its settings, so the defaults alone would mislead.
FAULTS = ("crashed", "refused", "timed_out")  # A step that diverges is an ordinary outcome of tuning.


def finish(runner: Runner, searches: Sequence[Search], foretell: bool = False) -> None:
    """Make every search's trials. The first rounds can `foretell` how long the others will take."""
    telling_round = 1 if any(search.allowed_trials for search in searches) else ROUNDS_TO_FORETELL
    for number in count(1):
        proposed = [(each, settings) for each in searches if not each.finished and (settings := each.next_settings())]
        if all(search.finished for search in searches):
            return
        groups = [(search, search.runs(settings)) for search, settings in proposed]
        for (search, settings), results in zip(proposed, _run(runner, groups, f"Tuning, round {number}"), strict=True):
            search.record(_trial(search, settings, results))
        _test_the_leaders(runner, [search for search, _ in proposed])
        if foretell and number == telling_round:
            print(forecast(searches, runner.executor.jobs), file=sys.stderr, flush=True)


def _trial(search: Search, settings: Settings, results: Sequence[Result]) -> Trial:
    """A trial that fails on any seed is worse than all that do not."""
    values = [np.nan if result.get("status") in FAILED else search.value(result) for result in results]
    faults = (str(result["message"]) for result in results if result.get("status") in FAULTS)
    seconds = np.sum([result.get("seconds_in_all", 0.0) for result in results])
    return Trial(settings, np.array([search.score_of(value) for value in values]), seconds, next(faults, None))


def _test_the_leaders(runner: Runner, searches: Sequence[Search]) -> None:
    """Only a trial that takes the lead is put to the condition, since that costs further runs."""
    leaders = [(each, each.condition, each.best) for each in searches if each.condition and each.best.excess is None]
    groups = [
        (search, search.runs(trial.settings) + condition.further_runs(trial.settings))
        for search, condition, trial in leaders
    ]
    for (_, condition, trial), results in zip(leaders, _run(runner, groups, "Testing the leaders"), strict=True):
        trial.excess = condition.excess(results)


def _run(runner: Runner, groups: Sequence[tuple[Search, list[Spec]]], label: str) -> list[list[Result]]:
    results: dict[bool, Iterator[Result]] = {}
    for alone in {search.alone for search, _ in groups}:
        specs = [spec for search, group in groups if search.alone == alone for spec in group]
        results[alone] = iter(runner.results(specs, label, alone))
    return [list(islice(results[search.alone], len(group))) for search, group in groups]


def forecast(searches: Sequence[Search], jobs: int) -> str:
    """A sentence on the cost of the tuning, from the time of each search's best trial, near which most others lie."""
    begun = [(search, search.trial_count(USUAL_TRIALS_PER_SETTING)) for search in searches if search.trials]
    seconds = sum(trials * search.best.seconds / (1 if search.alone else jobs) for search, trials in begun)
    unit, length = ("hour", 3600) if seconds > 5400 else ("minute", 60) if seconds > 90 else ("second", 1)
    trials, duration = counted(sum(trials for _, trials in begun), "trial"), max(1, round(seconds / length))
    return f"The tuning will take about {trials} and {counted(duration, unit)}, less any runs that are stored."
