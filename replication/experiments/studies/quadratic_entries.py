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
        is_synthetic = self.source is not None
        problem, n = self._generated(folder) if is_synthetic else self._from_files(name, folder)
        title = f"{name} ({'SYNTHETIC, ' if is_synthetic else ''}n = {n})"
        sources = {data.name: data for data in (problem.A, problem.b) if data}
        # A single number needs no hash in the manifest, since the study itself is kept there.
        sources |= {f"{key} of {name}": data for key, data in problem.constraints if data.matrix.size > 1}
        credit = problem.A.credit if problem.A else "generated for each seed"
        facts = ProblemFacts(title, name, None, counted(n, "variable"), is_synthetic, credit, detail=f"n = {n}")
        return [PosedProblem(problem, facts, sources)]

    def _generated(self, folder: Path) -> tuple[QuadraticProgram, int]:
        """The problem, and the number of its variables."""
        family, names = self.source, qp_problems.NAMES
        if family not in names.values():
            with at("source"):
                family = names[checks.choice("source", family, names)]
        if family in qp_problems.SPARSE_FAMILIES:
            n = len(QuadraticProgram(self.size, family).instance(0).b)
        else:
            with at("size"):
                n = checks.integer("size", self.size, 2, LARGEST_DENSE)
        problem = QuadraticProgram(self.size, family, constraints=self._constraints(folder, n, None))
        if problem.constraints:
            problem.start(seed=0)
        return problem, n

    def _from_files(self, name: str, folder: Path) -> tuple[QuadraticProgram, int]:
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
        return problem, n

    def _constraints(self, folder: Path, n: int, labels: qp_files.Labels) -> tuple[tuple[str, Dataset], ...]:
        def load(key: str, source: str, variable: str | None) -> Dataset:
            with at(key):
                return self.load(source, folder, qp_files.for_constraints(self.reading(folder), variable))

        given = {key: getattr(self, key) for key in ("lower", "upper", "B", "c") if self.has(key)}
        return tuple(qp_constraints.read(given, n, labels, load).items())
