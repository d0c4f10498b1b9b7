"""One race: find each solver's first iteration on target, and then time those whole calls side by side.

One of our solvers is charged for its whole public call, input checks included. A peer is charged for the call to its
own library. Every answer is scored here.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from replication.core.solvers import traits
from replication.experiments.problems.interface import Answer, Caller, Problem
from replication.experiments.runs.loading import Recipe
from replication.experiments.runs.specs import Result
from replication.experiments.runs.stopwatch import take_turns

MOST_ITERATIONS = 4096
FIRST_KEPT = 8
NO_GAIN = 1e-7  # A solver has stopped if twice the iterations change its score by less than this share.
LEAST_PATIENCE = 0.5  # No solver is given up before one of its calls has taken so many seconds.

Timed = tuple[float, float]
"""The seconds of a call, and the score of its answer."""


class Target(NamedTuple):
    """A score to reach. A solver is given up once one of its calls has taken more seconds than the `patience`."""

    score: float
    patience: float


class Pace(NamedTuple):
    """The target is `within` this share of the pacemaker's score after so many `iterations`."""

    pacemaker: str
    iterations: int
    within: float
    patience: float
    """This is a multiple of the pacemaker's time."""
    is_shared: bool = False
    """Whether all starts have one target."""

    def target(self, seconds: float, score: float) -> Target:
        return Target((1 + self.within) * score, max(self.patience * seconds, LEAST_PATIENCE))


Finish = Target | Pace


@dataclass
class _Racer:
    call: Caller
    recipe: Recipe

    def __post_init__(self) -> None:
        with self.recipe.building() as build:
            self.declared = traits(build())
        self.reached: dict[int, tuple[Timed, Answer | None]] = {0: ((0.0, math.inf), None)}

    def whole_call(self, iterations: int) -> Timed:
        return self._run(iterations, None)[0]

    def trial_call(self, iterations: int) -> Timed:
        """A memoryless solver goes on from its earlier answers, and their seconds add up.

        It never goes on from one of its first few iterations. A component may be zero in one factor there, and an
        answer then has it set to zero in both, from which it could not recover.
        """
        if not self.declared.memoryless or iterations < FIRST_KEPT:
            return self.whole_call(iterations)
        while iterations not in self.reached:
            done = max(count for count in self.reached if count < iterations)
            ((before, _), answer), stop = self.reached[done], min(max(2 ** done.bit_length(), FIRST_KEPT), iterations)
            (seconds, score), answer = self._run(stop - done, answer)
            self.reached[stop] = (before + seconds, score), answer
        return self.reached[iterations][0]

    def _run(self, iterations: int, start: Answer | None) -> tuple[Timed, Answer]:
        with self.recipe.building() as build:
            solver, steps = (build(iterations=iterations), 1) if self.declared.restarted else (build(), iterations)
            made = self.call(solver, steps, start)
        return (float(made.own_seconds if self.declared.library else made.whole_seconds), made.score), made.answer


def _first_on_target(call: Callable[[int], Timed], target: float, patience: float) -> tuple[int, dict[int, Timed]]:
    """The fewest iterations that reach the target, by doubling and bisection, or the most tried; and all the calls."""
    tried = {1: call(1)}
    low, high = 0, 1
    while tried[high][1] > target:
        # The second iteration alone may bring nothing.
        has_stopped = low > 1 and math.isclose(tried[low][1], tried[high][1], rel_tol=NO_GAIN)
        if has_stopped or high >= MOST_ITERATIONS or tried[high][0] > patience:
            return high, tried
        low, high = high, 2 * high
        tried[high] = call(high)
    while high - low > 1:
        middle = (low + high) // 2
        tried[middle] = call(middle)
        low, high = (low, middle) if tried[middle][1] <= target else (middle, high)
    return high, tried


def full_run(problem: Problem, recipe: Recipe, iterations: int, seed: int) -> Result:
    """The task that runs a solver for all the pacemaker's iterations. A shared target comes from these scores."""
    with problem.drawn(seed) as drawn:
        seconds, score = _Racer(drawn.caller(seed, None), recipe).whole_call(iterations)
    return {"seconds": seconds, "score": score}


def one_race(
    problem: Problem, recipes: Mapping[str, Recipe], finish: Finish, threads: Sequence[int], seed: int
) -> Result:
    """The task. `timings` has the seconds and the score of each solver, for each count of threads."""
    with problem.drawn(seed) as drawn:
        return _race(drawn.caller(seed, finish.score if isinstance(finish, Target) else None), recipes, finish, threads)


def _race(call: Caller, recipes: Mapping[str, Recipe], finish: Finish, threads: Sequence[int]) -> Result:
    racers = {name: _Racer(call, recipe) for name, recipe in recipes.items()}
    pacemaker = racers[finish.pacemaker] if isinstance(finish, Pace) else None
    if isinstance(finish, Pace):
        finish = finish.target(*racers[finish.pacemaker].trial_call(finish.iterations))
    # The pacemaker is bound to reach its own target, so it is never given up.
    found = {
        name: _first_on_target(racer.trial_call, finish.score, math.inf if racer is pacemaker else finish.patience)
        for name, racer in racers.items()
    }
    calls = {name: partial(racers[name].whole_call, iterations) for name, (iterations, _) in found.items()}
    curves = [
        (position, *tried[count])
        for position, (iterations, tried) in enumerate(found.values())
        for count in sorted(tried)
        if count <= iterations
    ]
    return {
        "status": "held",
        "target": finish.score,
        "iterations": np.array([iterations for iterations, _ in found.values()]),
        "timings": np.array([list(take_turns(calls, count).values()) for count in threads]),
        "curves": np.array(curves),
        "competing": False,  # The pauses between turns would otherwise look like waiting for a core.
    }
