"""Nonnegative matrix factorisation: V ≈ WH, with samples as columns."""

from replication.core.errors import require as _require
from replication.core.status import Status
from replication.nmf.agreement import Consensus, consensus
from replication.nmf.api import factorize
from replication.nmf.derivations import check_term
from replication.nmf.imputation import Imputation, impute
from replication.nmf.problem import Problem
from replication.nmf.properties import check_solver
from replication.nmf.rank_choice import RankChoice, choose_rank
from replication.nmf.result import Result
from replication.nmf.solvers import HALS, MU, SAGMU, SMU, SVPAGMU, SVRMU, StochasticMU
from replication.nmf.solvers.stochastic import Batch
from replication.nmf.term import Term

__all__ = [
    "HALS",
    "MU",
    "SAGMU",
    "SMU",
    "SVPAGMU",
    "SVRMU",
    "Batch",
    "Consensus",
    "Imputation",
    "Problem",
    "RankChoice",
    "Result",
    "Status",
    "StochasticMU",
    "Term",
    "check_solver",
    "check_term",
    "choose_rank",
    "consensus",
    "factorize",
    "impute",
]


def __getattr__(name: str) -> object:
    if name != "NMF":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _require("sklearn", "sklearn")  # optional, and slow to import
    from replication.nmf.estimator import NMF

    return NMF
