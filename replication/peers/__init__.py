"""Other libraries' solvers, behind the same protocol as ours, so that we score their answers.

Importing this package imports none of those libraries.
"""

from replication.peers.base import Peer
from replication.peers.clusterers import KMeansOnData, NormalisedCut, PrincipalComponents
from replication.peers.daqp import DAQP
from replication.peers.osqp import OSQP
from replication.peers.piqp import PIQP
from replication.peers.planc import PLANC
from replication.peers.rcppml import RcppML
from replication.peers.scipy import LBFGSB, ScipyNNLS
from replication.peers.sklearn import SklearnCD, SklearnMiniBatch, SklearnMU
from replication.peers.torchnmf import TorchNMF

NMF_PEERS: dict[str, type[Peer]] = {
    "sklearn-cd": SklearnCD,
    "sklearn-mu": SklearnMU,
    "sklearn-minibatch": SklearnMiniBatch,
    "planc": PLANC,
    "rcppml": RcppML,
    "torchnmf": TorchNMF,
}
"""Other libraries' NMF solvers, by the names under which a study and `replicate compare` take them."""
CLUSTERERS: dict[str, type[Peer]] = {"kmeans": KMeansOnData, "pca": PrincipalComponents, "spectral": NormalisedCut}
"""The baselines of a study that only cluster, by their names. They give no factors and no error."""
QP_PEERS: dict[str, type[Peer]] = {"scipy": ScipyNNLS, "l-bfgs-b": LBFGSB, "daqp": DAQP, "piqp": PIQP, "osqp": OSQP}
"""Other libraries' QP solvers, by the names under which a study and `replicate compare` take them."""

__all__ = ["CLUSTERERS", "NMF_PEERS", "QP_PEERS"]
