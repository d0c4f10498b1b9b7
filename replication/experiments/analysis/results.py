"""What a study has found: its tidy tables, and the facts that a report needs to describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from replication.experiments.problems.interface import FAILED
from replication.experiments.problems.measuring import Measure
from replication.experiments.tuning.records import TunedEntry
from replication.reports import latex

_BUDGET_UNITS = {
    "epochs": ("epoch", "epochs"),
    "passes": ("pass over the data", "passes over the data"),
    "seconds": ("second", "seconds"),
}


@dataclass(frozen=True)
class ProblemFacts:
    """One data set at one rank, or one QP."""

    title: str
    """Its value in the column `problem`."""
    data: str
    rank: int | None
    size: str
    """Such as "4,096 × 400" or "100 variables"."""
    synthetic: bool
    credit: str
    citations: tuple[str, ...] = ()
    init: str = "random"
    options: tuple[str, ...] = ()
    """A phrase for each loss, penalty or constraint that is not the default."""
    detail: str = ""
    """What distinguishes it from the other problems of its data, such as "K = 10"."""

    @property
    def heading(self) -> str:
        """Its plain name, for a table."""
        return ", ".join(filter(None, [self.data + (" (synthetic)" if self.synthetic else ""), self.detail]))


@dataclass(frozen=True)
class EntryFacts:
    """One contestant: a solver's entry in the study file, at one point of its sweep."""

    label: str
    """Its value in the column `label`."""
    tuned: tuple[str, ...] = ()
    """The names of the settings that were tuned. It ran untuned if there are none."""
    trials: int = 0
    """The most trials that it used on one problem and budget."""
    citations: tuple[str, ...] = ()
    library: str | None = None
    """The name and version of a peer's library."""
    settings: str = ""
    """The fixed settings that its label does not show."""
    parent: str | None = None
    """For an ablation, the label whose tuned settings it kept."""
    caveats: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    """A phrase for each part of an objective of its own."""
    entry: str = ""
    point: Mapping[str, object] = field(default_factory=dict)
    """Its place in the sweep of its `entry`."""
    label_tex: str = ""
    """The name of its entry in TeX."""


def caveats_of(entries: Sequence[EntryFacts]) -> list[str]:
    return list(dict.fromkeys(caveat for entry in entries for caveat in entry.caveats))


class Components(NamedTuple):
    W: np.ndarray
    image_shape: tuple[int, int] | None
    row_labels: Sequence[str] | None


@dataclass(frozen=True)
class Results:
    """The outcome of a study.

    `runs` has a row for each problem, label, seed and budget. Its columns are `problem`, `data`, `rank`, `solver`,
    `label`, `settings`, `seed`, `budget`, `status`, `message`, `objective`, `error`, each metric, and the `epochs`,
    `passes` and `seconds` that were spent. `error` is a QP's relative gap, or the relative error of a factorisation.
    If any factorisation has a penalty or another loss, it is the objective instead.

    `curves` has a row for each iterate of those runs, from the start to the last one within the budget. Its columns
    are `problem`, `label`, `seed`, `budget`, `epochs`, `passes`, `seconds` and `error`.
    """

    title: str
    noun: str
    """What one of its problems is called, such as "data set"."""
    runs: pd.DataFrame
    curves: pd.DataFrame
    budgets: Mapping[str, float]
    """The limit for each of "epochs", "passes" and "seconds" that the study sets."""
    measures: Sequence[Measure]
    """The first one is `error`."""
    problems: Sequence[ProblemFacts]
    entries: Sequence[EntryFacts]
    seeds: Sequence[int]
    reference: str | None = None
    """The label against which differences are paired. If it is None, the best on each problem serves."""
    tuning_trials: int = 0
    """The trials that each search was given, or 0 if it went on until it had settled."""
    tuning_seeds: Sequence[int] = ()
    searches: Sequence[TunedEntry] = ()
    tolerances: Sequence[float] = (0.1, 0.01, 0.001)
    """For the performance profiles: how near to the best error a run must come."""
    notices: Sequence[str] = ()
    """Sentences that a reader must see: tuned values at an edge, unreliable times, solvers' caveats, a quick run."""
    claims: Sequence[Mapping[str, object]] = ()
    """The entries of claims.json."""
    bibliography: Mapping[str, str] = field(default_factory=dict)
    """The BibTeX entry for each key that an entry or a problem cites, and for the project."""
    machine: str = ""
    """The processor, the threads and the main libraries' versions, as a phrase."""
    titled_figures: bool = False
    quick_mark: str = ""
    """What every figure and table of a quick run must say."""
    about_peers: str = ""
    """A sentence on how the answers of other libraries are scored."""
    rank_by: str = "error"
    """The column by which solvers are tuned and ranked."""
    errors_compare: bool = True
    """It is False if the entries minimise different objectives."""
    clusters: str = "strongest"
    components: Mapping[tuple[str, str], Components] = field(default_factory=dict)
    """The W of the first seed and budget, by problem and label."""

    @property
    def ranked_by(self) -> Measure:
        return next(measure for measure in self.measures if measure.column == self.rank_by)

    @property
    def compared_measures(self) -> Sequence[Measure]:
        return self.measures if self.errors_compare else self.measures[1:]

    @property
    def names_in_tex(self) -> dict[str, str]:
        """The TeX for each label whose entry gives one. The settings of a sweep follow it as text."""
        named = (entry for entry in self.entries if entry.label_tex)
        return {each.label: each.label_tex + latex.text(each.label.removeprefix(each.entry)) for each in named}

    def runs_within(self, budget: str) -> pd.DataFrame:
        """The runs under one budget, with the further column `failed`."""
        return self.runs.assign(failed=self.runs.status.isin(FAILED))[self.runs.budget == budget]

    def budget_phrase(self, budget: str) -> str:
        """Such as "50 epochs"."""
        limit, (singular, plural) = self.budgets[budget], _BUDGET_UNITS[budget]
        return f"{limit:,.10g} {singular if limit == 1 else plural}"

    def heading(self, title: object) -> str:
        return next(problem.heading for problem in self.problems if problem.title == title)

    def unsettled(self, budget: str | None = None, problem: str | None = None) -> set[str]:
        """The labels with a search that has not settled, under this budget and on this problem if they are given."""
        return {
            search["solver"]
            for search in self.searches
            if not search.get("settled", True) and budget in (None, search["budget"])
            if problem in (None, search["data"])
        }
