"""The [data.NAME] tables of a study file."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

from replication import datasets
from replication.core import checks
from replication.core.errors import InputError
from replication.datasets import Dataset, known_components, qp_constraints, qp_files, qp_problems
from replication.datasets.downloads import local
from replication.experiments.analysis.results import ProblemFacts
from replication.experiments.studies import problem_options
from replication.experiments.studies.measuring import AnyProblem
from replication.experiments.studies.problems import Factorisation, QuadraticProgram
from replication.experiments.studies.toml_tables import Table
from replication.nmf.starts import check_starts

READING = {
    "header": bool,
    "index": bool,
    "decimal": str,
    "encoding": str,
    "variable": str,
    "row_names": str,
    "column_names": str,
}
NMF_KEYS = (
    *("source", "rank", "labels", "init", "starts", *problem_options.KEYS),
    *("transpose", "missing", "optional", "drop", "sheet", *READING),
)
QP_KEYS = ("source", "size", "A", "b", "lower", "upper", "B", "c", "optional", "drop", "sheet", *READING)
QP_SOURCES = qp_problems.NAMES


@dataclass(frozen=True)
class PosedProblem:
    problem: AnyProblem
    facts: ProblemFacts
    sources: dict[str, Dataset]
    """The data behind it by title, for the manifest."""


class AbsentFile(InputError):
    """A study names a file that is not there."""


def _path(folder: Path, name: str) -> Path:
    """A file beside the study, or else in the folder that REPLICATION_DATA names."""
    path = folder / Path(name).expanduser()
    if found := (path if path.exists() else local(name)):
        return Path(found)
    raise AbsentFile(f"{path} is neither a file nor a named data set. The names are: {', '.join(datasets.NAMES)}.")


def _source(table: Table, key: str, folder: Path) -> str:
    """A named data set or a file's path, with any settings that follow it."""
    source = table.required_text(key, "matrix.csv")
    name = source if (folder / source).exists() else datasets.catalogue.split_source(source)[0]
    with table.at(key):
        return source if datasets.is_named(source) else f"{_path(folder, name)}{source.removeprefix(name)}"


def _reading(table: Table, folder: Path) -> dict[str, object]:
    reading: dict[str, object] = {
        name: table.get(name, kind, kind()) for name, kind in READING.items() if name in table
    }
    for key in ("row_names", "column_names"):  # Each is a file beside the study, or else a variable.
        if key in reading and (file := folder / str(reading[key])).is_file():
            reading[key] = file
    return reading | {"drop": table.one_or_more("drop"), "sheet": table.content.get("sheet")}


@contextmanager
def _naming_keys(table: Table, key: str | None) -> Iterator[None]:
    """A refusal that names an option also names the key that stands for it."""
    with table.at(key):
        try:
            yield
        except InputError as error:
            words = dict.fromkeys(word.replace("-", "_") for word in re.findall(r"--(?:no-)?([\w-]+)", str(error)))
            if not ((keys := [word for word in words if word in NMF_KEYS]) and table.origin):
                raise
            raise InputError(f"{error} In a study file, use the key `{'` or `'.join(keys)}` of this table.") from error


def _load(table: Table, key: str, folder: Path, options: dict[str, object]) -> Dataset:
    source = _source(table, key, folder)
    with _naming_keys(table, key):
        data = datasets.load(source, **options)
    print(data.summary(table.get(key, str, "")), file=sys.stderr)
    return data


def factorisations(name: str, table: Table, folder: Path) -> list[PosedProblem]:
    """One problem for each rank."""
    if "A" in table or table.get("source", str, "") in QP_SOURCES:
        raise table.mistake(None, 'this entry is a QP. Put problem = "qp" at the top of the file.')
    table.allow_only(NMF_KEYS)
    with table.at("rank"):
        ranks = list(dict.fromkeys(checks.integer("rank", each, 1, 10_000) for each in table.one_or_more("rank")))
    if not ranks:
        raise table.mistake("rank", "this key is needed. Add it, as in rank = 10 or rank = [10, 20].")
    options, starts = problem_options.read(table), table.integer("starts", 1, high=10_000)
    flags = {flag: table.get(flag, bool, False) for flag in ("missing", "transpose")}
    data = replace(_load(table, "source", folder, _reading(table, folder) | flags | {"nonnegative": True}), name=name)
    if "labels" in table:
        with _naming_keys(table, "labels"):
            path, encoding = _path(folder, table.get("labels", str, "")), table.get("encoding", str, "utf-8-sig")
            classes = datasets.labels.read_classes(path, data, encoding=encoding)
        data = replace(data, classes=classes)
    sources = {data.title: data}
    if "fixed_W" in table:
        with table.at("fixed_W"):
            known = known_components.read(table.get("fixed_W", str, ""), data, partial(_path, folder))
        options["fixed_W"], sources[f"fixed_W of {name}"] = known.matrix, known
    init = table.get("init", str, "random").lower()
    problems = [
        Factorisation(data, rank, init, options, starts, problem_options.alters_loss(options)) for rank in ranks
    ]
    with table.at("starts"):
        check_starts(init, starts)
    with problem_options.blaming_the_key(table):  # Bad data is the user's to mend, not a row for each solver.
        for rank in {min(ranks), max(ranks)}:
            problems[ranks.index(rank)].start(seed=0)
    shape, credit = data.matrix.shape, ". ".join(filter(None, [data.credit, data.terms]))
    facts = shape, data.synthetic, credit, data.citations, init, problem_options.phrases(options, starts)
    return [
        PosedProblem(problem, ProblemFacts(f"{data.title}, K = {rank}", name, rank, *facts), sources)
        for rank, problem in zip(ranks, problems, strict=True)
    ]


def with_one_measure(problems: list[PosedProblem]) -> tuple[list[PosedProblem], bool]:
    """If any factorisation must be judged by its objective then all are, so that one ranking has one meaning."""
    if not any(isinstance(each.problem, Factorisation) and each.problem.by_objective for each in problems):
        return problems, False
    changed = [replace(cast(Factorisation, each.problem), by_objective=True) for each in problems]
    return [replace(each, problem=problem) for each, problem in zip(problems, changed, strict=True)], True


def quadratic_programs(name: str, table: Table, folder: Path) -> list[PosedProblem]:
    table.allow_only(QP_KEYS)
    if ("source" in table) == ("A" in table or "b" in table):
        raise table.mistake(None, f"give either `source`, one of {', '.join(QP_SOURCES)}, or the files `A` and `b`.")
    if "source" in table:
        source = table.get("source", str, "")
        with table.at("source"):
            family = (
                source if source in QP_SOURCES.values() else QP_SOURCES[checks.choice("source", source, QP_SOURCES)]
            )
        is_sparse = family in qp_problems.SPARSE_FAMILIES
        size = table.integer("size", 100, 2, 10**8 if is_sparse else 20_000)
        n = len(QuadraticProgram(size, family).instance(0).b) if is_sparse else size
        problem = QuadraticProgram(size, family, constraints=_constraints(table, folder, n, None))
        if problem.constraints:
            with table.at():
                problem.start(seed=0)
        facts = ProblemFacts(f"{name} (SYNTHETIC, n = {n})", name, None, (n, n), True, "generated for each seed")
        return [PosedProblem(problem, facts, _constraint_sources(name, problem))]

    if "size" in table:
        raise table.mistake("size", "the size follows from the file A. Leave this key out.")
    sources, reading = [_source(table, key, folder) for key in "Ab"], _reading(table, folder)
    with _naming_keys(table, None):
        A, b = qp_files.load(sources[0], sources[1], reading)
    print(A.summary(table.get("A", str, "")), b.summary(table.get("b", str, "")), sep="\n", file=sys.stderr)
    with table.at():
        matrix, right = qp_files.aligned(A, qp_files.as_columns(b, A), square=True)
        if right.ndim > 1:
            raise InputError(f"b has {right.shape[1]} columns. Give one vector.")
        constraints = _constraints(table, folder, len(right), A.column_labels or A.row_labels or b.row_labels)
        A, b = Dataset(f"A of {name}", matrix), Dataset(f"b of {name}", right[:, None])
        problem = QuadraticProgram(len(right), A=A, b=b, constraints=constraints)
        if not (optimum := problem.instance(0).optimum).converged:
            raise InputError(f"the exact solver finds no optimum, against which to measure gaps. {optimum.message}")
    facts = ProblemFacts(f"{name} (n = {len(right)})", name, None, matrix.shape, False, A.credit)
    return [PosedProblem(problem, facts, {A.name: A, b.name: b} | _constraint_sources(name, problem))]


def _constraints(table: Table, folder: Path, n: int, labels: qp_files.Labels) -> tuple[tuple[str, Dataset], ...]:
    def load(key: str, source: str, variable: str | None) -> Dataset:
        one_file = replace(table, content={**table.content, key: source})
        return _load(one_file, key, folder, qp_files.for_constraints(_reading(table, folder), variable))

    given = {key: table.content[key] for key in ("lower", "upper", "B", "c") if key in table}
    with table.at():
        return tuple(qp_constraints.read(given, n, labels, load).items())


def _constraint_sources(name: str, problem: QuadraticProgram) -> dict[str, Dataset]:
    """The bounds and equalities for the manifest, but for single numbers, which the study file holds."""
    return {f"{key} of {name}": data for key, data in problem.constraints if data.matrix.size > 1}
