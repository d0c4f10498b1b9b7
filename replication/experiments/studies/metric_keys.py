"""The keys `metrics` and `rank_by` of a study file, and the columns of the table of runs."""

import inspect
from collections.abc import Mapping
from pathlib import Path

from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.experiments.problems.measuring import Measure, Metric, UsersFunction
from replication.experiments.runs.loading import Reference
from replication.experiments.studies.contestants import Contestant
from replication.experiments.studies.data_entries import PosedProblem
from replication.experiments.studies.kinds import Kind
from replication.experiments.studies.schema import StudyFile
from replication.experiments.toml_files import at

RUN_COLUMNS = (
    *("problem", "data", "rank", "solver", "label", "settings", "seed", "budget"),
    *("status", "objective", "error", "epochs", "passes", "seconds"),
)
MACHINE_COLUMNS = ("host", "cpu", "threads")
NOTE_COLUMNS = ("settled", "warnings", "message")
_RESERVED = (*RUN_COLUMNS, *MACHINE_COLUMNS, *NOTE_COLUMNS, "factors", "competing", "format_version")
OWN_ERROR = ("error", "objective")


def read_metrics(file: StudyFile, kind: Kind, folder: Path) -> list[Metric]:
    """The first is always the problem's own error. That of `rank_by` is measured even if `metrics` leaves it out."""
    known = {each.measure.column: each for each in kind.metrics}
    metrics = {kind.metrics[0].measure.column: kind.metrics[0]}

    def add(name: str) -> None:
        if ":" not in name and name.lower() not in known:
            raise InputError(f"there is no metric {name!r}. {suggestion(name, list(known))} Or give file.py:name.")
        metric = _users_metric(name, kind, folder) if ":" in name else known[name.lower()]
        column = metric.measure.column
        if ":" in name and (column in (*metrics, *_RESERVED) or column.startswith("seconds")):
            raise InputError(f"the table of runs has a column {column} already. Rename the function.")
        metrics[column] = metric

    with at("metrics"):
        for name in dict.fromkeys(file.metrics):
            add(name)
    is_measured = str(file.rank_by).lower() in (*OWN_ERROR, *map(str.lower, metrics)) or file.rank_by in file.metrics
    if file.rank_by and not is_measured:
        with at("rank_by"):
            add(file.rank_by)
    return list(metrics.values())


def _users_metric(name: str, kind: Kind, folder: Path) -> Metric:
    reference, arguments = Reference.parse(name, folder), kind.arguments_of_metric
    with reference.loaded() as function:
        try:
            signature = inspect.signature(function)  # type: ignore[arg-type]
            signature.bind(*arguments[:3], **{each: None for each in arguments[3:] if each in signature.parameters})
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name} must be a function of ({', '.join(arguments[:3])}) that returns a number."
            ) from error
        declared: Mapping[str, object] = getattr(function, "__dict__", {})
    label, higher_is_better = str(declared.get("label", reference.attribute)), bool(declared.get("higher_is_better"))
    return Metric(Measure(reference.attribute, label, higher_is_better), UsersFunction(reference))


def where_empty(metrics: list[Metric], problems: list[PosedProblem]) -> list[str]:
    notices = []
    for name, metric in ((each.measure.column, each) for each in metrics):
        lacking = dict.fromkeys(each.facts.data for each in problems if not metric.applies(each.problem))
        if metric.need and len(lacking) == len({each.facts.data for each in problems}):
            raise InputError(f"{name} needs {metric.need.what}, which no data set has.")
        if metric.need and lacking:
            need = metric.need.what.partition(" (")[0]
            notices.append(f"{name} needs {need}, so it is left empty for {', '.join(lacking)}.")
    return notices


def ranking_metric(
    name: str | None,
    metrics: list[Metric],
    entries_differ: bool,
    contestants: list[Contestant],
    problems: list[PosedProblem],
) -> Metric:
    column = (name or "error").rpartition(":")[2].lower()
    metric = next((each for each in metrics if each.measure.column.lower() == column), metrics[0])
    if entries_differ and metric is metrics[0]:
        raise InputError(
            "the entries' objectives differ, or a term's setting is tuned, so a lower objective is not a better "
            'result. Name a metric that they share, as in rank_by = "nmi" or "held_out_error".'
        )
    if lacking := [each.label for each in contestants if not each.is_measured_by(metric)]:
        raise InputError(f'{lacking[0]} gives only clusters, and so has no {column}. Rank by "accuracy" or "nmi".')
    if metric.need and (lacking := [each.facts.data for each in problems if not metric.applies(each.problem)]):
        raise InputError(f"{column} needs {metric.need.what}, which {lacking[0]} lacks.")
    return metric
