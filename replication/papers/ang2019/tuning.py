"""Tuning plain and extrapolated HALS: the sweeps in a half-step, by the error after the same work.

ANLS has no setting of its own, and the constants of the extrapolation stay at the authors' values.
"""

from dataclasses import asdict

from replication.experiments.paper.experiment import Experiment
from replication.experiments.runs.specs import Spec
from replication.experiments.tuning import Search, Settings, Tuned, TunedEntry, entry, finish, ladder

SWEEPS = (1, 2, 4, 8, 16)
SEEDS = [1000, 1001]  # The reported runs count from 0.
MOMENTA = {"HALS": 0, "Extrapolated HALS": 0.5}
ITERATIONS = 100  # Each trial may do as many multiplications as this many plain iterations of one sweep.


def tune(experiment: Experiment) -> Tuned:
    tasks, hals = experiment.load("tasks.py"), experiment.load("extrapolation.py:ExtrapolatedHALS")

    def tuned_on(role: str, rank: int, name: str) -> TunedEntry:
        source = experiment.data(role)
        data = tasks.prepared(source, role)
        sizes = (*data.matrix.shape, data.matrix.size, rank)
        budget = experiment.size(ITERATIONS, 10) * hals(momentum=0).multiplications(*sizes)

        def runs(settings: Settings) -> list[Spec]:
            solver = hals(momentum=MOMENTA[name], **settings)
            iterations = budget // solver.multiplications(*sizes)
            return experiment.specs(tasks.fit, data=data, solver=solver, rank=rank, iterations=iterations, seed=SEEDS)

        search = Search({"sweeps": ladder(SWEEPS)}, runs, lambda run: run["error"].min())
        finish(experiment.runner, [search])
        return entry(search, source.name, source.sha256, rank, name, **asdict(hals(momentum=MOMENTA[name])))

    return Tuned(
        [tuned_on(role, rank, name) for role, rank in tasks.RANKS.items() for name in MOMENTA], {"seeds": SEEDS}
    )
