"""Equal tuning: every solver tries the same effective steps, each held constant and each falling to a tenth."""

from dataclasses import asdict, replace

from replication import nmf
from replication.experiments.paper.experiment import Experiment
from replication.experiments.runs.specs import Spec
from replication.experiments.tuning import Search, Settings, Tuned, TunedEntry, entry, finish, ladder

# These are SMU's α. The denominator of SVRMU's step has three terms of SMU's size, so its α is three times as large.
EFFECTIVE_STEPS = (1 / 6, 1 / 3, 2 / 3, 1.0)
LAST_SHARES = (1.0, 0.1)  # The last α over the first.
SEEDS = [1000]  # The reported runs count from 0.


def step_ratios(solver: nmf.StochasticMU) -> list[float]:
    return [step * (3 if isinstance(solver, nmf.SVRMU) else 1) for step in EFFECTIVE_STEPS]


def tune(experiment: Experiment) -> Tuned:
    tasks, source = experiment.load("tasks.py"), experiment.data("faces")
    shared = {"data": tasks.prepared(source), "rank": tasks.RANK, "rounds": experiment.size(tasks.ROUNDS, 2)}

    def tuned(name: str, solver: nmf.StochasticMU) -> TunedEntry:
        def runs(settings: Settings) -> list[Spec]:
            return experiment.specs(tasks.fit, solver=replace(solver, **settings), seed=SEEDS, **shared)

        epochs = shared["rounds"] * tasks.epochs_in_a_round(solver)
        decays = [share ** (1 / epochs) for share in LAST_SHARES]
        ladders = {"step_ratio": ladder(step_ratios(solver)), "decay": ladder(decays)}
        search = Search(ladders, runs, lambda run: run["error"][-1], allowed_trials=len(EFFECTIVE_STEPS) * len(decays))
        finish(experiment.runner, [search])
        return entry(search, source.name, source.sha256, tasks.RANK, name, **asdict(solver))

    return Tuned([tuned(name, solver) for name, solver in tasks.SOLVERS.items()], {"seeds": SEEDS})
