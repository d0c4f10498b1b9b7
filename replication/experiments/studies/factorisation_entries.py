"""A [data.NAME] table that poses factorisations."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import numpy as np
import pydantic

from replication import datasets
from replication.core import checks
from replication.core.errors import InputError
from replication.core.wording import listed
from replication.datasets import Dataset, known_components, preparing, qp_problems
from replication.experiments.analysis.results import ProblemFacts
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.factorisation_metrics import OBJECTIVE
from replication.experiments.problems.measuring import Metric
from replication.experiments.studies.data_entries import DataEntry, PosedProblem, find
from replication.experiments.studies.objective_keys import ObjectiveKeys, alters_loss, citations_of, phrases
from replication.experiments.studies.schema import StudyFile
from replication.experiments.toml_files import Few, Mistake, OneOrMore, Word, at, at_mentioned, whole
from replication.nmf.starts import check_starts


def _checked_rank(given: object) -> object:
    if given == [] or (isinstance(given, str) and given.lower() != "classes"):
        raise InputError(f'{given!r} is no rank. Give a whole number, a list of them, or "classes".')
    return [] if isinstance(given, str) else given


class FactorisationEntry(DataEntry, ObjectiveKeys):
    source: str
    rank: Annotated[OneOrMore[Few], pydantic.BeforeValidator(_checked_rank)]
    """The ranks to run. The list is empty if the file says "classes"."""
    labels: str | None = None
    classes: OneOrMore[Annotated[int, whole(2, 10_000)]] = []
    init: Word = "random"
    starts: Few = 1
    fixed_W: str | None = None
    transpose: bool = False
    missing: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _is_no_quadratic_program(cls, content: dict[str, object]) -> object:
        if "A" in content or content.get("source") in list(qp_problems.NAMES):
            raise Mistake('this entry is a QP. Put problem = "qp" at the top of the file.')
        return content

    def posed(self, name: str, folder: Path) -> list[PosedProblem]:
        """One problem for each number of classes and each rank."""
        data, options = self._data(name, folder), self.options(folder)
        sources = {data.title: data}
        if self.fixed_W is not None:
            with at("fixed_W"):
                known = known_components.read(self.fixed_W, data, partial(find, folder))
            options["fixed_W"], sources[f"fixed_W of {name}"] = known.matrix, known
        with at("starts"):
            check_starts(self.init, self.starts)
        with at("normalize"):
            data = preparing.normalised(data, self.normalize)
        problems = [
            Factorisation(data, rank, self.init, options, self.starts, alters_loss(options), classes)
            for classes in dict.fromkeys(self.classes) or [None]
            for rank in dict.fromkeys(self._ranks(data, classes))
        ]
        by_rank = sorted(problems, key=lambda problem: problem.rank)
        for position in {0, len(by_rank) - 1}:  # If the lowest and the highest rank can be posed, then all can.
            self._check(by_rank[position])
        return [PosedProblem(problem, self._facts(name, problem), sources) for problem in problems]

    def _ranks(self, data: Dataset, classes: int | None) -> list[int]:
        if data.classes is None and (classes or not self.rank):
            raise Mistake(f"the classes of {data.name} are not known. Give `labels`.", "classes" if classes else "rank")
        count = len(np.unique(np.asarray(data.classes))) if classes or not self.rank else 0
        if classes and classes > count:
            raise Mistake(f"{data.name} has only {count} classes. Draw no more than those.", "classes")
        return self.rank or [classes or count]

    def _facts(self, name: str, problem: Factorisation) -> ProblemFacts:
        data, stated = problem.data, phrases(problem.options, self.normalize)
        if self.starts > 1:
            stated.append(f"the best of {self.starts} starts that each have the whole budget")
        if self.classes:
            stated.append(f"{listed(map(str, self.classes))} classes that each seed draws anew")
        sizes = [f"{problem.classes} classes"] if problem.classes else []
        sizes += [f"K = {problem.rank}"] if self.rank or not sizes else []
        return ProblemFacts(
            title=", ".join([data.title, *sizes]),
            data=name,
            rank=problem.rank,
            size="{:,} × {:,}".format(*data.matrix.shape),
            synthetic=data.synthetic,
            credit=". ".join(filter(None, [data.credit, data.terms])),
            citations=(*data.citations, *citations_of(problem.options)),
            init=self.init,
            options=tuple(stated),
            detail=", ".join(sizes),
        )

    def _data(self, name: str, folder: Path) -> Dataset:
        flags = {"missing": self.missing, "transpose": self.transpose, "nonnegative": not self.signed_W}
        source, variable = _file_and_array(self.source, folder)
        with at("source"):
            options = self.reading(folder) | flags | ({"variable": variable} if variable else {})
            data = replace(self.load(source, folder, options), name=name)
        if self.labels is None:
            return data
        with at("labels"), self.naming_keys():
            return replace(data, classes=self._classes(self.labels, data, folder))

    def _classes(self, labels: str, data: Dataset, folder: Path) -> np.ndarray:
        file, variable = _file_and_array(labels, folder)
        if not variable:
            return datasets.labels.read_classes(find(folder, file), data, encoding=self.encoding)
        classes = checks.array(labels, datasets.load(find(folder, file), variable=variable).matrix, 2)
        if min(classes.shape) > 1 or classes.size != data.matrix.shape[1]:
            raise InputError(
                f"{labels} has the shape {classes.shape}, and the data has {data.matrix.shape[1]} columns. Give one "
                "class for each column, or set transpose = true if the samples are the data's rows."
            )
        return classes.ravel()

    def _check(self, problem: Factorisation) -> None:
        """Refuse a problem that cannot be posed now, rather than let every solver's run fail on it."""
        places = {key: (key,) for key in (*ObjectiveKeys.model_fields, "fixed_W", "init") if self.has(key)}
        with at_mentioned(places, *places.get("init", ())), problem.drawn(seed=0) as drawn:
            drawn.start(seed=0)


def _file_and_array(source: str, folder: Path) -> tuple[str, str]:
    """Split "objects.mat:X". The second part is empty if no array is named."""
    file, _, variable = source.rpartition(":")
    names_an_array = Path(file).suffix and variable.isidentifier() and not (folder / source).exists()
    return (file, variable) if names_an_array else (source, "")


def as_stated(
    problems: list[PosedProblem], metrics: list[Metric], file: StudyFile, entries_differ: bool
) -> tuple[list[PosedProblem], list[Metric]]:
    """Apply the keys that hold for the whole study.

    If any factorisation must be judged by its objective then all are, so that one ranking has one meaning.
    """
    factorisations = [cast(Factorisation, each.problem) for each in problems]
    by_objective = entries_differ or any(each.by_objective for each in factorisations)
    changed = (replace(each, by_objective=by_objective, clusters=file.clusters) for each in factorisations)
    problems = [replace(posed, problem=each) for posed, each in zip(problems, changed, strict=True)]
    return problems, [OBJECTIVE, *metrics] if by_objective else metrics
