"""A study file, read and checked whole before any run starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from replication.core import checks
from replication.core.errors import InputError, MissingExtra
from replication.core.solvers import suggestion
from replication.core.warnings import collected
from replication.experiments import citations
from replication.experiments.folders import QUICK_NOTICE
from replication.experiments.problems.interface import UNITS, Budget
from replication.experiments.problems.measuring import Measure, Metric
from replication.experiments.runs.loading import Reference
from replication.experiments.studies import metric_keys, solver_entries
from replication.experiments.studies.contestants import Contestant
from replication.experiments.studies.data_entries import AbsentFile, PosedProblem
from replication.experiments.studies.kinds import KINDS, Kind
from replication.experiments.studies.objective_keys import alters_loss
from replication.experiments.studies.schema import Race, StudyFile
from replication.experiments.toml_files import Mistake, at, within
from replication.experiments.verdicts import claims_in

DEFAULT_EPOCHS = 50
FIRST_TUNING_SEED = 1_000_000
QUICK_LIMITS = {"epochs": 5, "passes": 10, "seconds": 0.05}

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Study:
    content: Mapping[str, object]
    """The file as it was written."""
    file: StudyFile
    folder: Path
    quick: bool
    kind: Kind
    budgets: list[Budget]
    race: Race | None
    problems: list[PosedProblem]
    contestants: list[Contestant]
    reference: str | None
    metrics: list[Metric]
    ranking_metric: Metric
    entries_differ: bool
    """Whether the entries minimise different objectives, whose values must then not be compared."""
    claims: Reference | None
    bibliography: dict[str, str]
    notices: list[str]

    @property
    def measures(self) -> list[Measure]:
        """The first is the problem's own error, which has the column `error` whatever it is called."""
        return [replace(self.metrics[0].measure, column="error"), *(each.measure for each in self.metrics[1:])]

    @property
    def ranked_by(self) -> Measure:
        return self.measures[self.metrics.index(self.ranking_metric)]

    @property
    def quick_mark(self) -> str:
        return QUICK_NOTICE if self.quick else ""

    @property
    def seeds(self) -> range:
        return range(min(self.file.seeds, 2) if self.quick else self.file.seeds)

    @property
    def trials(self) -> int | None:
        return min(self.file.tuning.trials or 2, 2) if self.quick else self.file.tuning.trials

    @property
    def tuning_seeds(self) -> range:
        return range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + (1 if self.quick else self.file.tuning.seeds))

    @property
    def epochs(self) -> int:
        """The limit for the fits that help to choose a rank, or make a consensus."""
        return next((int(budget.limit) for budget in self.budgets if budget.unit == "epochs"), DEFAULT_EPOCHS)


def read_study(
    content: Mapping[str, object], origin: str, folder: Path, quick: bool = False, solvers_folder: Path | None = None
) -> Study:
    """Paths start from `folder`, and those of solvers from `solvers_folder` if it is given. Errors name `origin`."""
    with within(origin), collected() as warnings:
        study = _read(content, folder, quick, solvers_folder or folder)
    study.notices.extend(warnings)
    return study


def _read(content: Mapping[str, object], folder: Path, quick: bool, solvers_folder: Path) -> Study:
    file, notices = StudyFile.of(content), [QUICK_NOTICE] if quick else []
    with at("problem"):
        kind = KINDS[checks.choice("problem", file.problem, KINDS)]
    _refuse_keys_of_other_kinds(file, kind)
    with at("race"):
        race = None if file.race is None else kind.race.of(file.race)

    # If one entry asks to be tuned then all are, since a comparison is fair only if each rival is at its best.
    is_tuned = file.has("tuning") or any(each.tune for each in file.solver.values())

    def contestants_of(name: str) -> list[Contestant]:
        tunes_terms = file.rank_by not in (None, *metric_keys.OWN_ERROR)
        return solver_entries.contestants(name, file.solver[name], kind, solvers_folder, is_tuned, tunes_terms)

    contestants = _entries(content, "solver", contestants_of, notices)
    labels = [each.label for each in contestants]
    if repeated := [each for each in contestants if labels.count(each.label) > 1]:
        raise Mistake(f"two rows would be called {repeated[0].label}. Remove one.", "solver", repeated[0].entry)
    with at("reference"):
        reference = _reference(file.reference, contestants, notices)
    if race:
        race.check(reference, labels)
    bibliography = _bibliography(file, folder)
    metrics = metric_keys.read_metrics(file, kind, folder)
    with at("claims"):
        claims = None if file.claims is None else _claims(file.claims, folder)

    problems = _entries(content, "data", lambda name: kind.entry.of(file.data[name]).posed(name, folder), notices)
    _refuse_conflicts(file, problems, contestants)
    entries_differ = _objectives_differ(contestants)
    has_own_objective = entries_differ or any(alters_loss(each.options) for each in contestants)
    problems, metrics = kind.as_stated(problems, metrics, file, has_own_objective)
    with at("rank_by"):
        ranking_metric = metric_keys.ranking_metric(file.rank_by, metrics, entries_differ, contestants, problems)
    with at("metrics"):
        notices += metric_keys.where_empty(metrics, problems)
    is_only_a_race = bool(race) and not (is_tuned or any(map(file.has, ("budget", "metrics", "keep_factors"))))
    return Study(
        content=content,
        file=file,
        folder=folder,
        quick=quick,
        kind=kind,
        budgets=[] if is_only_a_race else _budgets(file, quick),
        race=race,
        problems=problems,
        contestants=contestants,
        reference=reference,
        metrics=metrics,
        ranking_metric=ranking_metric,
        entries_differ=entries_differ,
        claims=claims,
        bibliography=bibliography,
        notices=notices,
    )


def _refuse_keys_of_other_kinds(file: StudyFile, kind: Kind) -> None:
    given = [*file.model_fields_set, *(f"budget.{unit}" for unit in file.budget.model_fields_set)]
    given += [f"solver.{key}" for entry in file.solver.values() for key in entry.model_fields_set]
    if refused := [key for key in kind.refused_keys if key in given]:
        raise Mistake(kind.refused_keys[refused[0]], refused[0])


def _refuse_conflicts(file: StudyFile, problems: list[PosedProblem], contestants: list[Contestant]) -> None:
    if file.race is not None:
        if several := [each.facts.data for each in problems if each.problem.starts > 1]:
            message = "a race has one start for each seed. Leave this key or [race] out."
            raise Mistake(message, "data", several[0], "starts")
        if any(each.options or each.normalize or each.only_clusters for each in contestants):
            raise Mistake("the solvers of a race share one objective. State it in the data's entry.", "race")
    key = "consensus" if file.consensus else "choose_rank"
    if getattr(file, key) and any(entry.get("classes") or entry.get("terms") for entry in file.data.values()):
        raise Mistake("it takes neither drawn classes nor terms. Leave them out.", key)


def _entries(
    content: Mapping[str, Any], key: str, read: Callable[[str], list[Entry]], notices: list[str]
) -> list[Entry]:
    """What the named tables give. An `optional` one is left out, with a notice, if its library or file is absent."""
    entries: list[Entry] = []
    for name, table in content[key].items():
        try:
            with at(key, name):
                entries += read(name)
        except Mistake as mistake:
            if not (table.get("optional") and isinstance(mistake.__cause__, MissingExtra | AbsentFile)):
                raise
            reason = mistake.__cause__ if isinstance(mistake.__cause__, MissingExtra) else "Its file was not found."
            notices.append(f"{name} was left out. {reason}")
    if not entries:
        raise Mistake(f"every entry is absent. {' '.join(notices)}", key)
    return entries


def _objectives_differ(contestants: list[Contestant]) -> bool:
    first = contestants[0]
    return any(
        each.only_clusters
        or (each.options, each.normalize) != (first.options, first.normalize)
        or any("." in setting for setting in each.ladders)
        for each in contestants
    )


def _budgets(file: StudyFile, quick: bool) -> list[Budget]:
    limits = {unit: getattr(file.budget, unit) for unit in UNITS if file.budget.has(unit)} or {"epochs": DEFAULT_EPOCHS}
    return [Budget(unit, min(limit, QUICK_LIMITS[unit]) if quick else limit) for unit, limit in limits.items()]


def _reference(name: str | None, contestants: list[Contestant], notices: list[str]) -> str | None:
    """The label that the key names. The name of an entry with a sweep stands for the first of its points."""
    labels = [each.label for each in contestants]
    if name is None or name in labels:
        return name
    if not (points := [each.label for each in contestants if each.entry == name]):
        raise InputError(f"there is no solver entry {name!r}. {suggestion(name, labels)}")
    notices.append(f"The reference {name} has a sweep, so its first point serves: {points[0]}.")
    return points[0]


def _bibliography(file: StudyFile, folder: Path) -> dict[str, str]:
    with at("bibliography"):
        entries = citations.bibliography(*(folder / name for name in file.bibliography))
    for name, entry in file.solver.items():
        if entry.citation and entry.citation not in entries:
            remedy = "Name the .bib file with it in `bibliography`."
            raise Mistake(f"there is no entry {entry.citation!r}. {remedy}", "solver", name, "citation")
    return entries


def _claims(name: str, folder: Path) -> Reference:
    if not name.endswith(".py"):
        raise InputError(f'{name!r} is no Python file. Give one, such as "claims.py".')
    reference = Reference.parse(name, folder)
    with reference.loaded() as module:
        if not claims_in(module):
            raise InputError(f"{name} holds no claim. Mark each rule with @claim, as `replicate new` shows.")
    return reference
