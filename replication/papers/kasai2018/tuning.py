"""Tuning: every solver chooses among the same effective steps and rates of decay, until its search has settled."""

from dataclasses import asdict, replace

from replication import nmf
from replication.experiments.paper.experiment import Experiment
from replication.experiments.runs.specs import Spec
from replication.experiments.tuning import Search, Settings, Tuned, entry, finish, ladder

# These are SMU's α. The denominator of SVRMU's step has three terms of SMU's size, so its α is three times as large.
EFFECTIVE_STEPS = (1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1.0, 1.5)
LAST_SHARES = (1.0, 0.3, 0.1, 0.03)  # The last α over the first.
SEEDS = [1000]  # The reported runs count from 0.


def step_ratios(solver: nmf.StochasticMU) -> list[float]:
    return [step * (3 if isinstance(solver, nmf.SVRMU) else 1) for step in EFFECTIVE_STEPS]


def tune(experiment: Experiment) -> Tuned:
    tasks, source = experiment.load("tasks.py"), experiment.data("faces")
    shared = {"data": tasks.prepared(source), "rank": tasks.RANK, "rounds": experiment.size(tasks.ROUNDS, 2)}

    def search_for(solver: nmf.StochasticMU) -> Search:
        def runs(settings: Settings) -> list[Spec]:
            return experiment.specs(tasks.fit, solver=replace(solver, **settings), seed=SEEDS, **shared)

        epochs = shared["rounds"] * tasks.epochs_in_a_round(solver)
        decays = [share ** (1 / epochs) for share in LAST_SHARES]
        ladders = {"step_ratio": ladder(step_ratios(solver)), "decay": ladder(decays)}
        return Search(ladders, runs, lambda run: run["error"][-1], defaults=asdict(solver))

    searches = {name: search_for(solver) for name, solver in tasks.SOLVERS.items()}
    finish(experiment.runner, list(searches.values()))
    entries = [
        entry(search, source.name, source.sha256, tasks.RANK, name, **asdict(tasks.SOLVERS[name]))
        for name, search in searches.items()
    ]
    return Tuned(entries, {"seeds": SEEDS})
