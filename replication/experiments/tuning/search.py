"""The search for one solver's best settings on one problem.

It is a compass search: from the best settings so far it changes one setting at a time, in steps that shrink. It has
settled when no such change gains more than the noise between seeds, and a restart elsewhere finds nothing better.
"""

from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice, product
from typing import Any, Literal

import numpy as np
from scipy.stats import qmc

from replication.experiments.problems.measuring import Measure
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.tuning.ladders import Ladder, is_number

COARSE_STEPS, FINE_STEPS, DIAGONAL_STEPS = (8, 4), (2, 1), (3,)  # These count the 32 steps of a range.
COUNT_STEPS = (2, -2, 4, -4)  # A whole number, such as the size of a batch, is moved by each of these in turn.
REFITTING_STEPS = (4,)  # The other settings are then fitted to it in steps of this length.
TRIALS_PER_SETTING = 150  # A search that has not settled by then is given up.
USUAL_TRIALS_PER_SETTING = 40  # This serves only to foretell how long a search will take.
LEAST_NOISE = 3e-4  # A gain below this share of the score is never pursued, even if the seeds agree on it.
RESTART_POINTS = 6  # A restart looks at so many new points, and at one more for each setting.
LEADERS = 8  # The noise is measured on so many of the best trials.
ERROR = Measure("error", "Error", ratio_scale=True)

Settings = dict[str, Any]
Proposals = Generator[Settings | None, None, Any]
"""The settings to try, one after another. None means that the search is waiting for another one."""


@dataclass(frozen=True)
class Condition:
    """What a trial must also meet before it may lead, such as a steady descent."""

    further_runs: Callable[[Settings], list[Spec]]
    excess: Callable[[Sequence[Result]], float]
    limit: float
    """The condition is met if the excess of the trial's own runs and the further ones is at most this."""
    key: Literal["rise", "failed"] = "rise"
    """The name under which tuned.json keeps the excess."""


@dataclass
class Trial:
    settings: Settings
    scores: np.ndarray
    """There is one for each seed, and lower is better. A run that failed has infinity."""
    seconds: float = 0.0
    fault: str | None = None
    """The message of a run that crashed, was refused or took too long."""
    excess: float | None = None
    """How it fared under the search's condition, if it has been put to that test."""

    @property
    def score(self) -> float:
        return float(self.scores.mean())


@dataclass(eq=False)
class Search:
    """`runs(settings)` gives a trial's runs, one for each seed, and `value` reads the measure from a run's result."""

    ladders: Mapping[str, Ladder]
    runs: Callable[[Settings], list[Spec]]
    value: Callable[[Any], float]
    measure: Measure = ERROR
    defaults: Mapping[str, Any] = field(default_factory=dict)
    accepts: Callable[[Settings], bool] = lambda settings: True
    """Settings that it refuses cost no trial."""
    allowed_trials: int | None = None
    """Make exactly so many trials, rather than stop when the search has settled."""
    condition: Condition | None = None
    special_cases: Sequence["Search"] = ()
    """The searches of solvers that this one may contain. Their best settings are starting points too."""
    alone: bool = False
    """Whether its runs are against the clock, and so must not share the machine."""
    trials: dict[str, Trial] = field(default_factory=dict)
    settled: bool = False
    finished: bool = False

    @property
    def best(self) -> Trial:
        """The trial with the lowest score that is not known to break the condition, or else that breaks it least."""
        return min(self.trials.values(), key=self._standing)

    def trial(self, settings: Settings) -> Trial | None:
        return self.trials.get(self._key(settings))

    def record(self, trial: Trial) -> None:
        self.trials[self._key(trial.settings)] = trial

    def score_of(self, value: float) -> float:
        """A value on the scale of the search, on which lower is better and differences matter."""
        if np.isnan(value):
            return np.inf
        score = np.log(max(value, 1e-300)) if self.measure.ratio_scale else value
        return -score if self.measure.higher_is_better else score

    def value_of(self, score: float) -> float:
        signed = -score if self.measure.higher_is_better else score
        return float(np.exp(signed) if self.measure.ratio_scale else signed)

    @property
    def noise(self) -> float:
        """The standard error of the difference between two good trials, which share their seeds."""
        leaders = [each for each in sorted(self.trials.values(), key=self._standing) if np.isfinite(each.score)]
        if not leaders:
            return 0.0
        least = LEAST_NOISE * (1 if self.measure.ratio_scale else abs(leaders[0].score))
        differences = np.array([each.scores - leaders[0].scores for each in leaders[1:LEADERS]])
        if differences.ndim < 2 or differences.shape[1] < 2:
            return least
        return max(least, float(np.median(differences.std(axis=1, ddof=1)) / np.sqrt(differences.shape[1])))

    def trial_count(self, per_setting: int) -> int:
        """The trials that were asked for, or else so many for each range and a few for each listed value."""
        counts = (
            len(each.given) * per_setting // 12 if each.is_list else per_setting for each in self.ladders.values()
        )
        return min(self.allowed_trials or sum(counts), self._size)

    def untried_values(self) -> dict[str, list[Any]]:
        """The listed values that the solver accepts, and that no trial had."""
        untried = {}
        for name, ladder in self.ladders.items():
            tried = [trial.settings[name] for trial in self.trials.values()]
            values = [value for value in ladder.given if ladder.is_list and value not in tried]
            untried[name] = [value for value in values if self.accepts(self.best.settings | {name: value})]
        return {name: values for name, values in untried.items() if values}

    def edges(self) -> dict[str, str]:
        """The settings whose best value is the "lowest" or "highest" allowed, though the solver would take more."""
        best, edges = self.best.settings, {}
        for name, ladder in self.ladders.items():
            if end := ladder.end_at(best[name]):
                beyond = ladder.values.index(best[name]) + (1 if end == "highest" else -1)
                if not 0 <= beyond < len(ladder.values) or self.accepts(best | {name: ladder.values[beyond]}):
                    edges[name] = end
        return edges

    def next_settings(self) -> Settings | None:
        """What to try next. There is nothing if the search is waiting or has finished."""
        for settings in self._proposals:
            if settings is None:
                return None
            if not self.trial(settings) and self.accepts(settings):
                if len(self.trials) < self.trial_count(TRIALS_PER_SETTING):
                    return settings
                break
        self.finished = True
        return None

    @cached_property
    def _proposals(self) -> Proposals:
        yield {name: self._first_value(name) for name in self.ladders}
        while not self.trials and (settings := next(self._spread, None)):
            yield settings
        if not self.trials:
            return
        for name, ladder in self.ladders.items():
            yield from (self.best.settings | {name: value} for value in ladder.given if ladder.is_list)
        yield from self._starts_from_special_cases()
        yield from islice(self._spread, len(self.ladders))
        yield from self._settle()
        if self.allowed_trials:
            for settings in self._spread:
                before = self.best
                yield settings
                if self._gain_since(before) > self.noise:
                    yield from self._settle()

    def _settle(self) -> Proposals:
        self.settled, has_restarted = False, False
        while True:
            before = self.best
            yield from self._descend(before, COARSE_STEPS + FINE_STEPS, self.ladders)
            for joint_changes in (self._diagonals, self._other_counts):
                if self._gain_since(before) <= self.noise:
                    yield from joint_changes()
            if self._gain_since(before) > self.noise:
                continue
            if has_restarted:
                break
            yield from self._restart()
            has_restarted = self._gain_since(before) <= self.noise
        self.settled = bool(np.isfinite(self.best.score))

    def _diagonals(self) -> Proposals:
        """Change two settings at once. A valley may run slantwise, as where a longer step wants a quicker decay."""
        ranges = [name for name, ladder in self.ladders.items() if not ladder.is_list]
        for step, pair, signs in product(DIAGONAL_STEPS, combinations(ranges, 2), product((1, -1), repeat=2)):
            centre, moves = self.best.settings, zip(pair, signs, strict=True)
            yield centre | {name: self.ladders[name].moved(centre[name], sign * step) for name, sign in moves}

    def _other_counts(self) -> Proposals:
        """Change a count, such as the size of a batch, and fit the other settings to it before it is judged.

        A count decides how often the others act, so half the batch may want half the step. No diagonal is that steep.
        """
        for step, (name, ladder) in product(COUNT_STEPS, self.ladders.items()):
            if ladder.is_count and (others := [other for other in self.ladders if other != name]):
                yield (settings := self.best.settings | {name: ladder.moved(self.best.settings[name], step)})
                if trial := self.trial(settings):
                    yield from self._descend(trial, REFITTING_STEPS, others)

    def _restart(self) -> Proposals:
        """Descend from the best of a few new points. Only a descent that takes the lead is refined later."""
        points = list(islice(self._spread, RESTART_POINTS + len(self.ladders)))
        yield from points
        if tried := [trial for settings in points if (trial := self.trial(settings))]:
            yield from self._descend(min(tried, key=self._standing), COARSE_STEPS, self.ladders)

    def _descend(self, centre: Trial, steps: Sequence[int], names: Collection[str]) -> Proposals:
        for step in steps:
            gain = np.inf
            while gain > self.noise:
                before = centre
                for name in names:
                    centre = yield from self._along(centre, name, step)
                gain = self._gain(before, centre)
        return centre

    def _along(self, centre: Trial, name: str, step: int) -> Proposals:
        """Change one setting for as long as that helps, and return the best trial."""
        ladder = self.ladders[name]
        if ladder.is_list:
            for value in ladder.given if step in COARSE_STEPS else ():
                centre = yield from self._better(centre, {name: value})
            return centre
        for signed_step in (step, -step):
            start, previous = centre, None
            while centre is not previous:
                previous = centre
                centre = yield from self._better(centre, {name: ladder.moved(centre.settings[name], signed_step)})
            if centre is not start:
                break
        return centre

    def _better(self, centre: Trial, change: Settings) -> Proposals:
        yield centre.settings | change
        return min(centre, self.trial(centre.settings | change) or centre, key=self._standing)

    def _starts_from_special_cases(self) -> Proposals:
        """Try the best settings of each simpler solver, with the further settings at each end and at their defaults.

        A further setting often has no effect at one end of its range, as momentum has none at 0.
        """
        for simpler in self.special_cases:
            while not simpler.finished:
                yield None
            if simpler.trials:
                shared, first = simpler.best.settings, {name: self._first_value(name) for name in self.ladders}
                shared = {name: value for name, value in shared.items() if self.ladders[name].reaches(value)}
                for end in (-1, 0):
                    ends = {name: each.given[end] for name, each in self.ladders.items() if name not in simpler.ladders}
                    yield first | ends | shared
                yield first | shared

    @cached_property
    def _spread(self) -> Iterator[Settings]:
        """Points that fill the given ranges evenly, from a Halton sequence."""
        count = 50 * max(self.allowed_trials or 0, 4 * len(self.ladders))
        for shares in qmc.Halton(len(self.ladders), scramble=False).random(1 + count)[1:]:
            rungs = zip(self.ladders.items(), shares, strict=True)
            yield {name: ladder.given[int(share * len(ladder.given))] for (name, ladder), share in rungs}

    @property
    def _size(self) -> int:
        return int(np.prod([len(ladder.values) for ladder in self.ladders.values()], dtype=float))

    def _first_value(self, name: str) -> Any:
        ladder = self.ladders[name]
        return self.defaults[name] if name in self.defaults and ladder.holds(self.defaults[name]) else ladder.middle

    def _key(self, settings: Settings) -> str:
        values = (settings[name] for name in self.ladders)
        return repr([float(value) if is_number(value) else value for value in values])

    def _standing(self, trial: Trial) -> tuple[float, float]:
        breaks_condition = self.condition and trial.excess is not None and trial.excess > self.condition.limit
        return (trial.excess or 0.0) if breaks_condition else 0.0, trial.score

    def _gain(self, before: Trial, after: Trial) -> float:
        if self._standing(after)[0] < self._standing(before)[0]:
            return np.inf
        return before.score - after.score if after.score < before.score else 0.0

    def _gain_since(self, before: Trial) -> float:
        return self._gain(before, self.best)
