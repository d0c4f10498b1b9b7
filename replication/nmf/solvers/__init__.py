"""The NMF solvers, with a file for each method, and the registry of their names."""

from replication.core.solvers import Registry
from replication.nmf.problem import NMFSolver
from replication.nmf.solvers.accelerated_mu import AcceleratedMU
from replication.nmf.solvers.accelerated_svrmu import AcceleratedSVRMU
from replication.nmf.solvers.anls import ANLS
from replication.nmf.solvers.ao_admm import AOADMM
from replication.nmf.solvers.auto import Auto
from replication.nmf.solvers.block_newton import BlockNewton
from replication.nmf.solvers.hals import HALS
from replication.nmf.solvers.ipalm import IPALM
from replication.nmf.solvers.majorization import Majorization
from replication.nmf.solvers.mu import MU
from replication.nmf.solvers.online import Online
from replication.nmf.solvers.plain_hals import PlainHALS
from replication.nmf.solvers.projected_gradient import ProjectedGradient
from replication.nmf.solvers.sagmu import SAGMU
from replication.nmf.solvers.smu import SMU
from replication.nmf.solvers.stochastic import Batch, StochasticMU
from replication.nmf.solvers.svpagmu import SVPAGMU, TableSVPAGMU
from replication.nmf.solvers.svrmu import SVRMU

__all__ = [
    "ANLS",
    "AOADMM",
    "HALS",
    "IPALM",
    "MU",
    "SAGMU",
    "SMU",
    "SOLVERS",
    "SVPAGMU",
    "SVRMU",
    "AcceleratedMU",
    "AcceleratedSVRMU",
    "Auto",
    "Batch",
    "BlockNewton",
    "Majorization",
    "Online",
    "PlainHALS",
    "ProjectedGradient",
    "StochasticMU",
    "TableSVPAGMU",
]

SOLVERS: Registry[NMFSolver] = Registry(
    {
        "auto": Auto,
        "hals": HALS,
        "mu": MU,
        "smu": SMU,
        "svrmu": SVRMU,
        "sagmu": SAGMU,
        "svpagmu": SVPAGMU,
        "accelerated-mu": AcceleratedMU,
        "plain-hals": PlainHALS,
        "anls": ANLS,
        "ao-admm": AOADMM,
        "projected-gradient": ProjectedGradient,
        "ipalm": IPALM,
        "online": Online,
        "accelerated-svrmu": AcceleratedSVRMU,
    }
)
