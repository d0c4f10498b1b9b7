"""torchnmf, which takes the multiplicative updates from PyTorch's automatic derivatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core.errors import InputError
from replication.kernels.compiling import threads
from replication.nmf.problem import Problem
from replication.peers.base import IterativePeer, as_elastic_net


@dataclass(frozen=True)
class TorchNMF(IterativePeer):
    """The multiplicative updates of the library torchnmf, the peer "torchnmf".

    It is not in the `peers` extra: run ``pip install torchnmf``. It takes every β-divergence, and a penalty that is the
    same on both factors. It runs on the CPU and in float32, which is its default. Like scikit-learn, it is set to
    update W first.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.

    Examples
    --------
    >>> from replication import nmf, peers
    >>> nmf.factorize([[1, 2], [3, 6]], 1, peers.TorchNMF(iterations=20)).W.shape
    (2, 1)
    """

    library: ClassVar[str] = "torchnmf"
    module: ClassVar[str] = "torchnmf"
    citation: ClassVar[str] = "torchnmf"
    in_extra: ClassVar[bool] = False  # PyTorch is too large for that.
    memoryless: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        if problem.penalty.on_W != problem.penalty.on_H:
            raise InputError("torchnmf puts one penalty on both factors. Give W and H the same weights, or use 'auto'.")

    def iterates(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        import torch
        from torchnmf.nmf import NMF

        torch.set_num_threads(threads())
        V = problem.V
        if isinstance(V, np.ndarray):  # It factorises Vᵀ ≈ HᵀWᵀ, and its H is our Hᵀ.
            target = torch.from_numpy(np.array(V.T, np.float32, order="C"))
        else:
            stored = V.T.tocoo()
            positions, values = np.array(stored.coords, np.int64), stored.data.astype(np.float32)
            target = torch.sparse_coo_tensor(
                torch.from_numpy(positions), torch.from_numpy(values), stored.shape, check_invariants=False
            )
        (alpha, _), l1_ratio = as_elastic_net(problem)
        model = NMF(W=torch.tensor(W), H=torch.tensor(H.T))
        model.fit(target, problem.beta, tol=-math.inf, max_iter=self.iterations, alpha=alpha, l1_ratio=l1_ratio)
        yield model.get_parameter("W").detach().numpy(), model.get_parameter("H").detach().numpy().T
