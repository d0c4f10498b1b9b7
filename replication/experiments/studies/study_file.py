"""A study file, read and checked whole before any run starts."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from replication.core import checks
from replication.core.errors import InputError, MissingExtra
from replication.core.solvers import suggestion
from replication.experiments import citations
from replication.experiments.analysis.results import Measure
from replication.experiments.runs.loading import Reference
from replication.experiments.runs.runner import TIME_LIMIT
from replication.experiments.studies import data_entries, measuring, solver_entries
from replication.experiments.studies.budgets import UNITS, Budget
from replication.experiments.studies.data_entries import AbsentFile, PosedProblem
from replication.experiments.studies.measuring import Metric
from replication.experiments.studies.solver_entries import Contestant
from replication.experiments.studies.toml_tables import Table
from replication.experiments.verdicts import claims_in

KEYS = (
    *("title", "problem", "seeds", "reference", "metrics", "claims", "bibliography", "tolerances"),
    *("keep_factors", "choose_rank", "consensus", "figure_titles", "time_limit"),
    *("budget", "tuning", "race", "data", "solver"),
)
RUN_COLUMNS = (
    *("problem", "data", "rank", "solver", "label", "settings", "seed", "budget"),
    *("status", "objective", "error", "epochs", "passes", "seconds"),
)
MACHINE_COLUMNS = ("host", "cpu", "threads")
_RESERVED = (*RUN_COLUMNS, *MACHINE_COLUMNS, "message", "factors", "competing", "format_version")
DEFAULT_EPOCHS, DEFAULT_SEEDS, DEFAULT_TRIALS, DEFAULT_TUNING_SEEDS = 50, 5, 20, 2
FIRST_TUNING_SEED = 1_000_000
QUICK_LIMITS = {"epochs": 5, "passes": 10, "seconds": 0.05}
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Study:
    file: Table
    """The file's content, for the keys that need no more than to be looked up."""
    folder: Path
    quick: bool
    kind: str
    seeds: range
    budgets: list[Budget]
    trials: int
    tuning_seeds: range
    problems: list[PosedProblem]
    contestants: list[Contestant]
    reference: str | None
    metrics: list[Metric]
    claims: Reference | None
    bibliography: dict[str, str]
    tolerances: tuple[float, ...]
    time_limit: float
    notices: list[str]

    @property
    def title(self) -> str:
        return self.file.get("title", str, "A comparison of solvers")

    @property
    def epochs(self) -> int:
        """The limit for the fits that help to choose a rank, or make a consensus."""
        return next((budget.iterations for budget in self.budgets if budget.unit == "epochs"), DEFAULT_EPOCHS)

    def flag(self, key: str) -> bool:
        return self.file.get(key, bool, False)


def read_study(file: Table, folder: Path, quick: bool = False) -> Study:
    """Paths in the file start from `folder`. A `quick` study has few seeds and trials, and small budgets."""
    file.allow_only(KEYS)
    file.get("title", str, "")
    for key in ("keep_factors", "choose_rank", "figure_titles"):
        file.get(key, bool, False)
    with file.at("problem"):
        kind = checks.choice("problem", file.get("problem", str, "nmf").lower(), ("nmf", "qp"))
    for key in (each for each in ("choose_rank", "consensus") if each in file and kind == "qp"):
        raise file.mistake(key, "a QP has no rank. Leave this key out.")
    file.integer("consensus", 2, low=2, high=10_000)
    seeds, budgets = file.integer("seeds", DEFAULT_SEEDS, high=10_000), _budgets(file.table("budget"), kind)
    tuning, notices = file.table("tuning"), list[str]()
    tuning.allow_only(("trials", "seeds"))
    trials = tuning.integer("trials", DEFAULT_TRIALS, high=10_000)
    tuning_seeds = tuning.integer("seeds", DEFAULT_TUNING_SEEDS, high=10_000)
    if quick:
        seeds, trials, tuning_seeds = min(seeds, 2), min(trials, 2), 1
        budgets = [replace(each, limit=min(each.limit, QUICK_LIMITS[each.unit])) for each in budgets]
        notices.append("QUICK RUN: too few seeds and iterations to cite.")

    # If one entry asks to be tuned then all are, since a comparison is fair only with equal effort.
    tables = file.named_tables("solver")
    is_tuned = "tuning" in file or any(each.content.get("tune") for each in tables.values())
    contestants = _entries(
        file, "solver", lambda name, table: solver_entries.contestants(name, table, kind, folder, is_tuned), notices
    )
    labels = [each.label for each in contestants]
    for contestant in (each for each in contestants if labels.count(each.label) > 1):
        raise tables[contestant.entry].mistake(None, f"two rows would be called {contestant.label}. Remove one.")
    reference = _reference(file, contestants, notices)
    bibliography = _bibliography(file, folder)
    metrics, claims = _metrics(file, kind, folder), _claims(file, folder)
    with file.at("tolerances"):
        tolerances = tuple(checks.number("a tolerance", each, 0, above=True) for each in file.one_or_more("tolerances"))
    time_limit = file.positive("time_limit", TIME_LIMIT)

    read = data_entries.factorisations if kind == "nmf" else data_entries.quadratic_programs
    problems = _entries(file, "data", lambda name, table: read(name, table, folder), notices)
    problems, by_objective = data_entries.with_one_measure(problems)
    if by_objective:
        metrics.insert(0, measuring.OBJECTIVE)
    for metric in metrics:
        lacking = dict.fromkeys(each.facts.data for each in problems if not measuring.applies(metric, each.problem))
        if len(lacking) == len({each.facts.data for each in problems}):
            raise file.mistake("metrics", f"{metric.measure.column} needs {metric.needs}, which no data set has.")
        if lacking:
            need = str(metric.needs).partition(" (")[0]
            notices.append(f"{metric.measure.column} needs {need}, so it is left empty for {', '.join(lacking)}.")
    return Study(
        *(file, folder, quick, kind, range(seeds), budgets, trials),
        tuning_seeds=range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + tuning_seeds),
        problems=problems,
        contestants=contestants,
        reference=reference,
        metrics=metrics,
        claims=claims,
        bibliography=bibliography,
        tolerances=tolerances or (0.1, 0.01, 0.001),
        time_limit=time_limit,
        notices=notices,
    )


def _entries(file: Table, key: str, read: Callable[[str, Table], list[Entry]], notices: list[str]) -> list[Entry]:
    """What the named tables give. An `optional` one is left out, with a notice, if its library or file is absent."""
    entries: list[Entry] = []
    for name, table in file.named_tables(key).items():
        is_optional = table.get("optional", bool, False)
        try:
            entries += read(name, table)
        except InputError as error:
            if not (is_optional and isinstance(error.__cause__, MissingExtra | AbsentFile)):
                raise
            reason = error.__cause__ if isinstance(error.__cause__, MissingExtra) else "Its file was not found."
            notices.append(f"{name} was left out. {reason}")
    if not entries:
        raise file.mistake(key, f"every entry is absent. {' '.join(notices)}")
    return entries


def _budgets(table: Table, kind: str) -> list[Budget]:
    table.allow_only(UNITS)
    if kind == "qp" and "passes" in table:
        raise table.mistake("passes", "passes are counted over a matrix V, which a QP lacks. Use epochs or seconds.")
    limits = {unit: table.integer(unit, 1) if unit == "epochs" else table.positive(unit, 1) for unit in table.content}
    return [Budget(unit, limits[unit]) for unit in UNITS if unit in limits] or [Budget("epochs", DEFAULT_EPOCHS)]


def _reference(file: Table, contestants: list[Contestant], notices: list[str]) -> str | None:
    """The label that the key names. The name of an entry with a sweep stands for the first of its points."""
    if "reference" not in file:
        return None
    name, labels = file.get("reference", str, ""), [each.label for each in contestants]
    if name in labels:
        return name
    for contestant in (each for each in contestants if each.entry == name):
        notices.append(f"The reference {name} has a sweep, so its first point serves: {contestant.label}.")
        return contestant.label
    raise file.mistake("reference", f"there is no solver entry {name!r}. {suggestion(name, labels)}")


def _bibliography(file: Table, folder: Path) -> dict[str, str]:
    with file.at("bibliography"):
        entries = citations.bibliography(*(folder / str(name) for name in file.one_or_more("bibliography")))
    for table in file.named_tables("solver").values():
        if (key := table.get("citation", str, "")) and key not in entries:
            raise table.mistake("citation", f"there is no entry {key!r}. Name the .bib file with it in `bibliography`.")
    return entries


def _metrics(file: Table, kind: str, folder: Path) -> list[Metric]:
    """The first is always the problem's own error."""
    known = {each.measure.column: each for each in (measuring.NMF_METRICS if kind == "nmf" else measuring.QP_METRICS)}
    metrics = dict([next(iter(known.items()))])
    with file.at("metrics"):
        for name in dict.fromkeys(map(str, file.one_or_more("metrics"))):
            if ":" not in name and name.lower() not in known:
                raise InputError(f"there is no metric {name!r}. {suggestion(name, list(known))} Or give file.py:name.")
            metric = _users_metric(name, kind, folder) if ":" in name else known[name.lower()]
            column = metric.measure.column
            if ":" in name and (column in (*metrics, *known, *_RESERVED) or column.startswith("seconds")):
                raise InputError(f"the table of runs has a column {column} already. Rename the function.")
            metrics[column] = metric
    return list(metrics.values())


def _users_metric(name: str, kind: str, folder: Path) -> Metric:
    reference = Reference.parse(name, folder)
    with reference.loaded() as function:
        try:
            signature = inspect.signature(function)  # type: ignore[arg-type]
            signature.bind(*range(3), **({"data": None} if "data" in signature.parameters and kind == "nmf" else {}))
        except (TypeError, ValueError) as error:
            arguments = "V, W, H" if kind == "nmf" else "A, b, x"
            raise InputError(f"{name} must be a function of ({arguments}) that returns a number.") from error
        declared: Mapping[str, object] = getattr(function, "__dict__", {})
    label, higher_is_better = str(declared.get("label", reference.attribute)), bool(declared.get("higher_is_better"))
    return Metric(Measure(reference.attribute, label, higher_is_better), measuring.UsersFunction(reference))


def _claims(file: Table, folder: Path) -> Reference | None:
    if "claims" not in file:
        return None
    with file.at("claims"):
        if not (name := file.get("claims", str, "")).endswith(".py"):
            raise InputError(f'{name!r} is no Python file. Give one, such as "claims.py".')
        reference = Reference.parse(name, folder)
        with reference.loaded() as module:
            if not claims_in(module):
                raise InputError(f"{name} holds no claim. Mark each rule with @claim, as `replicate new` shows.")
    return reference
