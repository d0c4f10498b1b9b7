"""The keys of a study file. Those of a data entry depend on the kind of problem, and stand beside its reader."""

from typing import Annotated, Any

import pydantic

from replication.core import checks
from replication.experiments.problems.racing import Finish, Pace, Target
from replication.experiments.runs.runner import TIME_LIMIT
from replication.experiments.studies.objective_keys import ObjectiveKeys
from replication.experiments.toml_files import Count, Few, Mistake, Model, OneOrMore, Positive, Word, at, one_of, whole

LONGEST_SOLVE = 5.0  # A QP solver is given up once one of its calls has taken so many seconds.


class Budgets(Model):
    epochs: Count | None = None
    passes: Positive | None = None
    seconds: Positive | None = None


class Tuning(Model):
    trials: Few | None = None
    """Without it, each search goes on until it has settled."""
    seeds: Few = 2


class Race(Model):
    """What the races of all kinds of problem share."""

    threads: OneOrMore[Annotated[int, whole(1, 1024)]] = [1]

    def check(self, reference: str | None, labels: list[str]) -> None:
        if reference is None:
            raise Mistake('a race needs this key. Add it, as in reference = "auto".', "reference")

    def finish(self, reference: str) -> Finish:
        raise NotImplementedError


class RaceToPacemaker(Race):
    """The target is `within` this share of the pacemaker's error after so many `iterations`."""

    pacemaker: str | None = None
    iterations: Count = 200
    within: Positive = 0.001
    patience: Positive = 2.0
    """Another solver is given up once a call takes this many times as long as the pacemaker's."""
    one_target: bool = False
    """All starts have one target, from the pacemaker's median. Otherwise each start has its own."""

    def check(self, reference: str | None, labels: list[str]) -> None:
        super().check(reference, labels)
        with at("race", "pacemaker"):
            checks.choice("pacemaker", self.pacemaker or reference, labels)

    def finish(self, reference: str) -> Finish:
        return Pace(self.pacemaker or reference, self.iterations, self.within, self.patience, self.one_target)


class RaceToResidual(Race):
    residual: Positive = 1e-9

    def finish(self, reference: str) -> Finish:
        return Target(self.residual, LONGEST_SOLVE)


class SolverEntry(ObjectiveKeys):
    """An entry that has any of the objective's keys minimises an objective of its own."""

    use: str
    set: dict[str, Any] = {}
    sweep: dict[str, list[Any]] = {}
    ablate: dict[str, Any] = {}
    tune: Any = None
    """True, false, or a table of ranges."""
    retune: bool = False
    citation: str = ""
    label_tex: str = ""
    optional: bool = False


class StudyFile(Model):
    title: str = "A comparison of solvers"
    problem: Word = "nmf"
    seeds: Few = 5
    reference: str | None = None
    metrics: OneOrMore[str] = []
    rank_by: str | None = None
    clusters: Annotated[str, one_of(("strongest", "kmeans"))] = "strongest"
    claims: str | None = None
    bibliography: OneOrMore[str] = []
    tolerances: OneOrMore[Positive] = []
    keep_factors: bool = False
    choose_rank: bool = False
    consensus: Annotated[int, whole(2, 10_000)] | None = None
    figure_titles: bool = False
    time_limit: Positive = TIME_LIMIT
    budget: Budgets = Budgets()
    tuning: Tuning = Tuning()
    race: dict[str, Any] | None = None
    solver: dict[str, SolverEntry] = pydantic.Field({}, validate_default=True)
    data: dict[str, dict[str, Any]] = pydantic.Field({}, validate_default=True)

    @pydantic.field_validator("solver", "data", mode="before")
    @classmethod
    def _are_named_tables(cls, tables: object, info: pydantic.ValidationInfo) -> object:
        if not tables:
            raise Mistake(f"there is none. Add a table such as [{info.field_name}.first].")
        for name, table in tables.items() if isinstance(tables, dict) else ():
            if not isinstance(table, dict) or not name.strip():
                raise Mistake(f"each entry needs a table with a name. Put it under [{info.field_name}.first].", name)
        return tables
