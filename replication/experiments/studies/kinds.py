"""The kinds of problem. Nothing else in the engine asks which of them it has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from replication import peers
from replication.core.solvers import Registry
from replication.experiments.problems import factorisation_metrics, quadratic
from replication.experiments.problems.measuring import Metric
from replication.experiments.studies import factorisation_entries
from replication.experiments.studies.data_entries import DataEntry, PosedProblem
from replication.experiments.studies.objective_keys import ObjectiveKeys
from replication.experiments.studies.quadratic_entries import QuadraticEntry
from replication.experiments.studies.schema import Race, RaceToPacemaker, RaceToResidual, StudyFile
from replication.nmf.solvers import SOLVERS as NMF_SOLVERS
from replication.nqp.api import SOLVERS as QP_SOLVERS

Measured = tuple[list[PosedProblem], list[Metric]]


@dataclass(frozen=True)
class Kind:
    name: str
    noun: str
    entry: type[DataEntry]
    race: type[Race]
    solvers: Registry[object]
    arguments_of_solver: tuple[str, ...]
    metrics: Sequence[Metric]
    """The first is the problem's own error."""
    arguments_of_metric: tuple[str, ...]
    """A user's metric takes the first three, and may ask for the others."""
    as_stated: Callable[[list[PosedProblem], list[Metric], StudyFile, bool], Measured] = lambda *given: given[:2]
    about_peers: str = ""
    refused_keys: Mapping[str, str] = field(default_factory=dict)
    """Keys of the study file that do not apply, each with the reason."""


KINDS = {
    "nmf": Kind(
        "nmf",
        "data set",
        factorisation_entries.FactorisationEntry,
        RaceToPacemaker,
        Registry[object](NMF_SOLVERS.makers).extended(peers.NMF_PEERS).extended(peers.CLUSTERERS),
        ("problem", "W", "H", "rng"),
        factorisation_metrics.METRICS,
        ("V", "W", "H", "data"),
        factorisation_entries.as_stated,
    ),
    "qp": Kind(
        "qp",
        "quadratic program",
        QuadraticEntry,
        RaceToResidual,
        Registry[object](QP_SOLVERS.makers).extended(peers.QP_PEERS),
        ("problem", "x"),
        quadratic.METRICS,
        ("A", "b", "x"),
        about_peers="The answers of other libraries are clipped to the bounds before they are scored. ",
        refused_keys={
            "budget.passes": "passes are counted over a matrix V, which a QP lacks. Use epochs or seconds.",
            **dict.fromkeys(("choose_rank", "consensus", "clusters"), "a QP has no rank. Leave this key out."),
            **{
                f"solver.{key}": "a QP's entries share one objective. Leave this key out."
                for key in ObjectiveKeys.model_fields
            },
        },
    ),
}
