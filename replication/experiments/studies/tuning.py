"""Equal tuning: every contestant has the same trials on each problem and budget, on seeds that no reported run uses."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from replication.experiments.analysis.results import FAILED
from replication.experiments.problems.interface import Budget, Problem
from replication.experiments.problems.measuring import measured_run
from replication.experiments.runs.loading import Recipe
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.search import search_together
from replication.experiments.runs.specs import Spec, described
from replication.experiments.studies.data_entries import PosedProblem
from replication.experiments.studies.ranges import RangeSearch, Settings
from replication.experiments.studies.solver_entries import Contestant, written
from replication.experiments.studies.study_file import Study
from replication.experiments.toml_files import to_json

VERSION = 1


@dataclass(frozen=True)
class Tuning:
    study: Study
    searches: dict[tuple[str, str, str], RangeSearch]
    """By the problem's title, the contestant's label and the budget's unit."""
    faults: dict[str, str]
    """By the contestant's label, the settings and the message of its first trial that crashed or was refused."""

    def settings(self, problem: str, label: str, budget: str) -> Settings:
        search = self.searches.get((problem, label, budget))
        return search.settings(search.best) if search and search.scores else {}

    def recipe(self, posed: PosedProblem, contestant: Contestant, unit: str) -> Recipe:
        return contestant.recipe.changed(self.settings(posed.facts.title, contestant.label, unit))

    def trials_used(self, label: str) -> int:
        return max((len(search.scores) for key, search in self.searches.items() if key[1] == label), default=0)

    def notices(self) -> list[str]:
        """A sentence for each contestant with a best value at the edge of its range, or with faulty trials."""
        edges: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
        hopeless: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for (problem, label, _), search in self.searches.items():
            if not np.isfinite(min(search.scores.values(), default=np.inf)):
                hopeless[label][problem] = None
                continue
            for name, end in search.edges().items():
                edges[label][f"{name} = {search.settings(search.best)[name]} is the {end} value tried"] += 1
        count = len(self.study.problems) * len(self.study.budgets)
        notices = [
            f"The best settings of {label} lie at the edge of a range: "
            + "; ".join(f"{edge} (best in {times} of {count} tunings)" for edge, times in found.items())
            + ". Widen the range if the solver allows it."
            for label, found in edges.items()
        ]
        notices += [f"Every trial of {label} failed on {'; '.join(where)}." for label, where in hopeless.items()]
        return notices + [self._fault_notice(label, fault) for label, fault in self.faults.items()]

    def _fault_notice(self, label: str, fault: str) -> str:
        scores = [score for key, search in self.searches.items() if key[1] == label for score in search.scores.values()]
        return (
            f"{np.isinf(scores).sum()} of the {len(scores)} trials of {label} failed, so it had less tuning. Check its "
            f"ranges; one of whole numbers needs `integer = true`. With {fault}"
        )

    def as_json(self) -> dict[str, object]:
        """The content of tuned.json. Data is identified by the hash of its content."""
        hashes = {each.facts.title: [data.sha256 for data in each.sources.values()] for each in self.study.problems}
        entries = [
            {
                **{"problem": problem, "sha256": hashes[problem], "label": label, "budget": budget},
                "settings": to_json(described(self.settings(problem, label, budget))),
                "trials": [
                    {"settings": to_json(described(search.settings(position))), "error": _error_of(score)}
                    for position, score in search.scores.items()
                ],
            }
            for (problem, label, budget), search in self.searches.items()
        ]
        return {"version": VERSION, "seeds": list(self.study.tuning_seeds), "searches": entries}


def _error_of(score: float) -> float | None:
    return float(f"{np.exp(score):.8g}") if np.isfinite(score) else None


def tune(study: Study, runner: Runner) -> Tuning:
    searches: dict[tuple[str, str, str], RangeSearch] = {}
    faults: dict[str, str] = {}
    for budget in study.budgets:
        for_this_budget = {
            (posed.facts.title, contestant.label, budget.unit): RangeSearch(
                contestant.ladders,
                contestant.defaults,
                study.trials or 20,
                contestant.accepts,
                partial(_trial_specs, posed.problem, contestant, budget, study.tuning_seeds),
            )
            for posed in study.problems
            for contestant in study.contestants
            if contestant.ladders
        }
        search_together(partial(_run_trials, runner, budget), list(for_this_budget.values()), study.trials or 20)
        searches |= for_this_budget
    for (_, label, _), search in searches.items():
        for position in (position for position, score in search.scores.items() if np.isinf(score)):
            # A step that diverges is an ordinary outcome of tuning, and is not reported.
            for result in runner.results(search.specs(position), "Tuning"):
                if result["status"] in ("crashed", "refused", "timed_out"):
                    faults.setdefault(label, f"{written(search.settings(position), ', ')}: {result['message']}")
    return Tuning(study, searches, faults)


def _trial_specs(
    problem: Problem, contestant: Contestant, budget: Budget, seeds: range, settings: Settings
) -> list[Spec]:
    recipe = contestant.recipe.changed(settings)
    return [
        Spec(measured_run, {"curve": False, "problem": problem, "recipe": recipe, "seed": seed, "budget": budget})
        for seed in seeds
    ]


def _run_trials(runner: Runner, budget: Budget, specs: list[Spec], label: str) -> pd.DataFrame:
    """A trial that fails on any seed is worse than all that do not."""
    results = runner.results(specs, f"Tuning by {budget.unit}: {label.lower()}", alone=budget.unit == "seconds")
    finals = [np.inf if result["status"] in FAILED else np.asarray(result["curve"])[-1, 3] for result in results]
    return pd.DataFrame([spec.labels for spec in specs]).assign(final=finals)
