"""Tuning the stochastic solvers: for a steady descent first, and then for the last error."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import Any, cast

from replication import nmf
from replication.core.errors import InputError
from replication.datasets import Dataset
from replication.experiments.paper.experiment import Experiment
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.tuning import Condition, Search, Settings, Tuned, TunedEntry, entry, finish, ladder
from replication.nmf.solvers import TableSVPAGMU
from replication.papers.shi2021.tasks import StochasticSolver, fit

Kind = type[StochasticSolver]
TABLE_READING = "SVPAGMU, table"
KINDS: dict[str, Kind] = {
    "SMU": nmf.SMU,
    "SVRMU": nmf.SVRMU,
    "SAGMU": nmf.SAGMU,
    "SVPAGMU": nmf.SVPAGMU,
    TABLE_READING: TableSVPAGMU,
}
PARENTS = {"SVPAGMU": "SVRMU", TABLE_READING: "SAGMU"}  # Each reading is this solver if θ = N.
RANKS = {"faces": (30,), "humidity": (15, 30)}
BATCH_SIZE, EPOCHS = 20, 50
SEEDS = (1000, 1001)  # the reported runs count from 0
# Spikes come early and only from some starts, so a leading trial also makes many short runs.
STEADINESS_SEEDS, STEADINESS_EPOCHS = range(1002, 1018), 8
LARGEST_RISE = 0.02  # A steady run's error is never more than this share above its lowest value so far.
# `h_repeats` and `passes` stay at 1: raising them would make one solver's epoch more work than another's.
RANGES: dict[str, dict[str, float]] = {
    "step_ratio": {"low": 0.3, "high": 1.0, "log": True},
    "decay": {"low": 0.9, "high": 0.999},
    "theta_min": {"low": 0.1, "high": 0.9, "log": True},
    "theta_max": {"low": 0.12, "high": 1.0, "log": True},
    "epsilon": {"low": 0.3, "high": 3.0, "log": True},
}
FIXED: dict[str, Any] = {"batch_size": BATCH_SIZE, "even_batches": True}
SYMBOLS = {"step_ratio": "α", "decay": "ρ", "theta_min": "θmin/N", "theta_max": "θmax/N", "epsilon": "ε"}


def _runs(kind: Kind, data: Dataset, rank: int, epochs: int, seeds: Iterable[int], settings: Settings) -> list[Spec]:
    shared = {"data": data, "solver": kind(**FIXED, **settings), "rank": rank, "epochs": epochs}
    return [Spec(fit, shared | {"seed": seed}) for seed in seeds]


def is_the_papers_method(settings: Settings) -> bool:
    """The paper demands α ≤ 1 and ρ < 1, and with θmin = θmax SVPAGMU would never switch θ."""
    switches = 0 < settings.get("theta_min", 0.5) < settings.get("theta_max", 1) <= 1
    return switches and settings["step_ratio"] <= 1 and 0 < settings["decay"] < 1


def _largest_rise(runs: Sequence[Result]) -> float:
    return max(float(cast(float, run["rise"])) for run in runs)


def tune(experiment: Experiment) -> Tuned:
    """What `replicate tune` runs: the search on the faces and the humidity, at the paper's ranks."""
    problems = [(experiment.data(role), rank) for role, ranks in RANKS.items() for rank in ranks]
    seeds = STEADINESS_SEEDS[: experiment.size(None, 2)]
    return search(experiment.runner, problems, experiment.size(None, 2), experiment.size(EPOCHS, 2), seeds)


def search(
    runner: Runner,
    problems: Sequence[tuple[Dataset, int]],
    trials: int | None,
    epochs: int,
    steadiness_seeds: Sequence[int] = STEADINESS_SEEDS,
) -> Tuned:
    """On each (data, rank), find each solver's steady settings with the lowest last error."""
    searches: dict[tuple[Dataset, int, str], Search] = {}
    for (data, rank), (name, kind) in product(problems, KINDS.items()):
        runs = partial(_runs, kind, data, rank, epochs, SEEDS)
        short_runs = partial(_runs, kind, data, rank, min(epochs, STEADINESS_EPOCHS), steadiness_seeds)
        searches[data, rank, name] = Search(
            {setting: ladder(given, widens=True) for setting, given in RANGES.items() if hasattr(kind, setting)},
            runs,
            lambda run: run["final"],
            defaults=asdict(kind()),
            accepts=is_the_papers_method,
            allowed_trials=trials,
            condition=Condition(short_runs, _largest_rise, LARGEST_RISE),
            special_cases=[searches[data, rank, PARENTS[name]]] if name in PARENTS else [],
        )
    finish(runner, list(searches.values()))
    entries = [
        entry(found, data.name, data.sha256, rank, name, **asdict(KINDS[name](**FIXED)))
        for (data, rank, name), found in searches.items()
    ]
    steadiness = {"seeds": list(steadiness_seeds), "epochs": STEADINESS_EPOCHS, "largest_rise": LARGEST_RISE}
    return Tuned(entries, {"seeds": SEEDS, "epochs": epochs, "steadiness": steadiness, "ranges": RANGES})


def best_solver(entries: Sequence[TunedEntry], name: str, batch_size: int = BATCH_SIZE) -> StochasticSolver:
    """The solver with the entries' settings. A file of version 1 has settings for several batch sizes."""
    for each in entries:
        if each["solver"] == name and each["settings"]["batch_size"] == batch_size:
            return KINDS[name](**each["settings"])
    raise InputError(
        f"The settings file has no {name} with batches of {batch_size} for this data and rank. Run `replicate tune`."
    )


def edges(solver: StochasticSolver) -> list[str]:
    """The settings that lie at an end of the range that was searched, such as "α = 1"."""
    return [
        f"{SYMBOLS[setting]} = {value:g}"
        for setting, value in asdict(solver).items()
        if setting in RANGES and value in (RANGES[setting]["low"], RANGES[setting]["high"])
    ]
