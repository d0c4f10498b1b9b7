"""A [data.NAME] table that poses a quadratic program."""

import sys
from pathlib import Path
from typing import Annotated, Any

from replication.core import checks
from replication.core.errors import InputError
from replication.core.wording import counted
from replication.datasets import Dataset, qp_constraints, qp_files, qp_problems
from replication.experiments.analysis.results import ProblemFacts
from replication.experiments.problems.quadratic import QuadraticProgram
from replication.experiments.studies.data_entries import DataEntry, PosedProblem, located
from replication.experiments.toml_files import Mistake, at, whole

LARGEST_DENSE = 20_000


class QuadraticEntry(DataEntry):
    source: str | None = None
    size: Annotated[int, whole(2, 10**8)] = 100
    A: str = ""
    b: str = ""
    lower: Any = None
    upper: Any = None
    B: Any = None
    c: Any = None

    def posed(self, name: str, folder: Path) -> list[PosedProblem]:
        if (self.source is None) != bool(self.A or self.b):
            raise Mistake(f"give either `source`, one of {', '.join(qp_problems.NAMES)}, or the files `A` and `b`.")
        return [self._generated(name, folder) if self.source is not None else self._from_files(name, folder)]

    def _generated(self, name: str, folder: Path) -> PosedProblem:
        with at("source"):
            is_family = self.source in qp_problems.NAMES.values()
            family = (
                self.source if is_family else qp_problems.NAMES[checks.choice("source", self.source, qp_problems.NAMES)]
            )
        if family in qp_problems.SPARSE_FAMILIES:
            n = len(QuadraticProgram(self.size, family).instance(0).b)
        else:
            with at("size"):
                n = checks.integer("size", self.size, 2, LARGEST_DENSE)
        problem = QuadraticProgram(self.size, family, constraints=self._constraints(folder, n, None))
        if problem.constraints:
            problem.start(seed=0)
        title, size = f"{name} (SYNTHETIC, n = {n})", counted(n, "variable")
        facts = ProblemFacts(title, name, None, size, True, "generated for each seed", detail=f"n = {n}")
        return PosedProblem(problem, facts, _sources_of_constraints(name, problem))

    def _from_files(self, name: str, folder: Path) -> PosedProblem:
        if self.has("size"):
            raise Mistake("the size follows from the file A. Leave this key out.", "size")
        sources = []
        for key, file in (("A", self.A), ("b", self.b)):
            with at(key):
                if not file:
                    raise InputError("this key is needed. Add it.")
                sources.append(located(file, folder))
        with self.naming_keys():
            A, b = qp_files.load(sources[0], sources[1], self.reading(folder))
        print(A.summary(self.A), b.summary(self.b), sep="\n", file=sys.stderr)
        matrix, right = qp_files.aligned(A, qp_files.as_columns(b, A), square=True)
        if right.ndim > 1:
            raise InputError(f"b has {right.shape[1]} columns. Give one vector.")
        n = len(right)
        constraints = self._constraints(folder, n, A.column_labels or A.row_labels or b.row_labels)
        A, b = Dataset(f"A of {name}", matrix), Dataset(f"b of {name}", right[:, None])
        problem = QuadraticProgram(n, A=A, b=b, constraints=constraints)
        if not (optimum := problem.instance(0).optimum).converged:
            raise InputError(f"the exact solver finds no optimum, against which to measure gaps. {optimum.message}")
        facts = ProblemFacts(
            f"{name} (n = {n})", name, None, counted(n, "variable"), False, A.credit, detail=f"n = {n}"
        )
        return PosedProblem(problem, facts, {A.name: A, b.name: b} | _sources_of_constraints(name, problem))

    def _constraints(self, folder: Path, n: int, labels: qp_files.Labels) -> tuple[tuple[str, Dataset], ...]:
        def load(key: str, source: str, variable: str | None) -> Dataset:
            with at(key):
                return self.load(source, folder, qp_files.for_constraints(self.reading(folder), variable))

        given = {key: getattr(self, key) for key in ("lower", "upper", "B", "c") if self.has(key)}
        return tuple(qp_constraints.read(given, n, labels, load).items())


def _sources_of_constraints(name: str, problem: QuadraticProgram) -> dict[str, Dataset]:
    """The bounds and equalities for the manifest, but for single numbers, which the study file holds."""
    return {f"{key} of {name}": data for key, data in problem.constraints if data.matrix.size > 1}
