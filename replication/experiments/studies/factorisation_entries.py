"""A [data.NAME] table that poses factorisations."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import pydantic

from replication import datasets
from replication.core.errors import InputError
from replication.datasets import Dataset, known_components, qp_problems
from replication.experiments.analysis.results import ProblemFacts
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.factorisation_metrics import OBJECTIVE
from replication.experiments.problems.measuring import Metric
from replication.experiments.studies.data_entries import DataEntry, PosedProblem, find
from replication.experiments.studies.objective_keys import ObjectiveKeys, alters_loss, phrases
from replication.experiments.toml_files import Few, Mistake, OneOrMore, Word, at
from replication.nmf.starts import check_starts


class FactorisationEntry(DataEntry, ObjectiveKeys):
    source: str
    rank: OneOrMore[Few] = pydantic.Field(min_length=1)
    labels: str | None = None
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
        """One problem for each rank."""
        data, options = self._data(name, folder), self.options()
        sources = {data.title: data}
        if self.fixed_W is not None:
            with at("fixed_W"):
                known = known_components.read(self.fixed_W, data, partial(find, folder))
            options["fixed_W"], sources[f"fixed_W of {name}"] = known.matrix, known
        with at("starts"):
            check_starts(self.init, self.starts)
        problems = {K: Factorisation(data, K, self.init, options, self.starts, alters_loss(options)) for K in self.rank}
        for rank in {min(problems), max(problems)}:
            self._check(problems[rank])

        stated = phrases(options)
        if self.starts > 1:
            stated.append(f"the best of {self.starts} starts that each have the whole budget")
        size, credit = "{:,} × {:,}".format(*data.matrix.shape), ". ".join(filter(None, [data.credit, data.terms]))
        facts = size, data.synthetic, credit, data.citations, self.init, tuple(stated)
        return [
            PosedProblem(problem, ProblemFacts(f"{data.title}, K = {rank}", name, rank, *facts), sources)
            for rank, problem in problems.items()
        ]

    def _data(self, name: str, folder: Path) -> Dataset:
        flags = {"missing": self.missing, "transpose": self.transpose, "nonnegative": True}
        with at("source"):
            data = replace(self.load(self.source, folder, self.reading(folder) | flags), name=name)
        if self.labels is None:
            return data
        with at("labels"), self.naming_keys():
            classes = datasets.labels.read_classes(find(folder, self.labels), data, encoding=self.encoding)
        return replace(data, classes=classes)

    def _check(self, problem: Factorisation) -> None:
        """Bad data is the user's to mend, and not a row for each solver. Its key is the first that the error names."""
        try:
            problem.start(seed=0)
        except InputError as error:
            stating = {*ObjectiveKeys.model_fields, "fixed_W", "init"} & self.model_fields_set
            keys = [word for word in (*re.findall(r"\w+", str(error)), "init") if word in stating]
            raise Mistake(str(error), *keys[:1]) from error


def with_one_measure(problems: list[PosedProblem], metrics: list[Metric]) -> tuple[list[PosedProblem], list[Metric]]:
    """If any factorisation must be judged by its objective then all are, so that one ranking has one meaning."""
    factorisations = [cast(Factorisation, each.problem) for each in problems]
    if not any(each.by_objective for each in factorisations):
        return problems, metrics
    changed = (replace(each, by_objective=True) for each in factorisations)
    return [replace(posed, problem=each) for posed, each in zip(problems, changed, strict=True)], [OBJECTIVE, *metrics]
