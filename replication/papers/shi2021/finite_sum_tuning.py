"""Tuning the finite-sum solvers. Their runs are so cheap that they are tuned as they are needed."""

from dataclasses import replace
from functools import partial

from replication import finite_sum
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Spec
from replication.experiments.tuning import Search, Settings, finish, ladder
from replication.experiments.tuning.ladders import Ladder
from replication.papers.shi2021 import finite_sum_tasks as tasks

SEEDS = (1000, 1001, 1002)
STEPS = {"step": ladder({"low": 0.25, "high": 8, "log": True}, widens=True)}  # A step is in units of 1/L.
METHODS: dict[str, tuple[tasks.GradientSolver, dict[str, Ladder]]] = {
    "SGD": (finite_sum.SGD(), STEPS | {"decay": ladder([0.6, 0.7, 0.8, 0.9, 1.0])}),
    "SVRG": (finite_sum.SVRG(), STEPS),
    "SAG": (finite_sum.SVAG(theta=1), STEPS),
    "SAGA": (finite_sum.SVAG(), STEPS),
    "SVAG": (finite_sum.SVAG(), STEPS | {"theta": ladder([4, 12, 30, 60, 90])}),
}


def tuned(runner: Runner, loss: str, passes: int, trials: int | None) -> tuple[dict[str, object], list[str]]:
    """Each method at its best, and the settings that lie at an end of what was searched."""

    def runs(solver: tasks.GradientSolver, settings: Settings) -> list[Spec]:
        shared = {"solver": replace(solver, **settings), "loss": loss, "passes": passes}
        return [Spec(tasks.fit, shared | {"seed": seed}) for seed in SEEDS]

    searches = {
        name: Search(ladders, partial(runs, solver), lambda run: run["final"], allowed_trials=trials)
        for name, (solver, ladders) in METHODS.items()
    }
    finish(runner, list(searches.values()))
    solvers = {name: replace(METHODS[name][0], **search.best.settings) for name, search in searches.items()}
    return dict(solvers), [f"{name}'s {setting}" for name, search in searches.items() for setting in search.edges()]
