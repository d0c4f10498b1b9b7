"""The usual baselines of a clustering paper, from scikit-learn. They give clusters, but no factors and no error."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.peers.base import Peer


@dataclass(frozen=True)
class Clusterer(Peer, ABC):
    """Each ends with k-means, and keeps the best of its `restarts`."""

    restarts: int = 10

    library: ClassVar[str] = "scikit-learn"
    module: ClassVar[str] = "sklearn"
    citation: ClassVar[str] = "pedregosa2011"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("restarts", self.restarts, 1)

    def clusters(self, V: Any, rank: int, count: int, seed: int) -> np.ndarray:
        """For each column of V, which of the `count` clusters it is in."""
        from sklearn.cluster import KMeans

        samples = sparse.csr_matrix(V.T) if sparse.issparse(V) else V.T
        return KMeans(count, n_init=self.restarts, random_state=seed).fit_predict(self.embedded(samples, rank, seed))

    @abstractmethod
    def embedded(self, samples: Any, rank: int, seed: int) -> Any:
        """The points that k-means is run on, with a row for each sample."""


@dataclass(frozen=True)
class KMeansOnData(Clusterer):
    """k-means on the columns of V themselves, the peer "kmeans". It only clusters.

    Parameters
    ----------
    restarts : int, default 10
        k-means keeps the best of this many starts.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import peers
    >>> V = np.array([[9.0, 8, 1, 1], [1, 1, 5, 4]])
    >>> first, second, third, _ = peers.KMeansOnData().clusters(V, rank=2, count=2, seed=0).tolist()
    >>> first == second != third
    True
    """

    def embedded(self, samples: Any, rank: int, seed: int) -> Any:
        return samples


@dataclass(frozen=True)
class PrincipalComponents(Clusterer):
    """k-means on the first `rank` principal components of the columns of V, the peer "pca". It only clusters.

    Sparse data is not centred, so there the components are those of a truncated SVD.

    Parameters
    ----------
    restarts : int, default 10
        k-means keeps the best of this many starts.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import peers
    >>> V = np.array([[9.0, 8, 1, 1], [1, 1, 5, 4]])
    >>> first, second, third, _ = peers.PrincipalComponents().clusters(V, rank=1, count=2, seed=0).tolist()
    >>> first == second != third
    True
    """

    def embedded(self, samples: Any, rank: int, seed: int) -> Any:
        from sklearn.decomposition import PCA, TruncatedSVD

        method = TruncatedSVD if sparse.issparse(samples) else PCA
        return method(min(rank, *samples.shape), random_state=seed).fit_transform(samples)


@dataclass(frozen=True)
class NormalisedCut(Clusterer):
    """Spectral clustering of the columns of V, the peer "spectral". It only clusters.

    It runs k-means on the first `rank` eigenvectors of the normalised Laplacian of the graph of nearest neighbours.

    Parameters
    ----------
    restarts : int, default 10
        k-means keeps the best of this many starts.
    neighbours : int, default 5
        The graph joins each column to this many nearest ones.

    Examples
    --------
    >>> from replication import datasets, peers
    >>> V = datasets.planted(5, 20, 2).matrix
    >>> peers.NormalisedCut(neighbours=4).clusters(V, rank=2, count=2, seed=0).shape
    (20,)
    """

    neighbours: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("neighbours", self.neighbours, 1)

    def embedded(self, samples: Any, rank: int, seed: int) -> Any:
        from sklearn.manifold import spectral_embedding
        from sklearn.neighbors import kneighbors_graph

        graph = kneighbors_graph(samples, self.neighbours)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Graph is not fully connected")  # Classes that lie apart are no fault.
            return spectral_embedding(graph.maximum(graph.T), n_components=rank, random_state=seed, drop_first=False)
