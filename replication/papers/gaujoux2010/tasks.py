"""The vignette's runs: R's random start, and our multiplicative update with the safeguards that R adds to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from replication import nmf
from replication.datasets import Dataset

ROWS, RANK, SEED = 200, 3, 123456
LOSSES = {"brunet": "kl", "lee": "frobenius", "nsNMF": "nonsmooth:theta=0.5"}
LEE_FLOOR = 1e-9


def uniform_numbers_of_r(seed: int, size: int) -> np.ndarray:
    """What `set.seed(seed); runif(size)` gives. A congruential generator fills the Mersenne Twister's state."""
    scrambled = [seed]
    for _ in range(51 + 624):
        scrambled.append((69069 * scrambled[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(scrambled[-624:], np.uint32), "pos": 624}}
    return twister.random_raw(size) / 2**32


@dataclass(frozen=True)
class AsInR:
    """X ← X ⊙ P ⊘ Q with the problem's own parts, and what the package's `method` does besides."""

    method: str

    accepts_loss: ClassVar[bool] = True
    accepts_terms: ClassVar[bool] = True

    def iterates(self, problem: nmf.Problem, W: np.ndarray, H: np.ndarray, rng: object) -> Iterator[object]:
        for iteration in count(1):
            H = self._updated(H, *problem.parts_in_H(W, H))
            W = self._updated(W, *problem.parts_in_W(W, H))
            if self.method != "brunet":
                W = W / W.sum(axis=0)  # H is left as it is, so the loss is not the one just after the update.
            elif iteration % 10 == 0:
                W, H = (np.maximum(factor, np.finfo(float).eps) for factor in (W, H))
            yield W, H

    def _updated(self, X: np.ndarray, P: np.ndarray, Q: np.ndarray) -> np.ndarray:
        return np.maximum(X * P, LEE_FLOOR) / (Q + LEE_FLOOR) if self.method == "lee" else X * P / Q


def fit(data: Dataset, method: str, iterations: int) -> dict[str, object]:
    """The vignette's three measures, the loss by iteration, and the last loss of our `mu` without R's safeguards."""
    V = data.matrix[:ROWS]
    drawn = V.max() * uniform_numbers_of_r(SEED, RANK * sum(V.shape))
    start = drawn[: RANK * len(V)].reshape(RANK, -1).T, drawn[RANK * len(V) :].reshape(-1, RANK).T  # R fills columns.
    as_in_r, plain = (
        nmf.factorize(V, RANK, solver, start, max_epochs=iterations, tol=0, loss=LOSSES[method])
        for solver in (AsInR(method), nmf.MU())
    )
    counts = pd.crosstab(as_in_r.H.argmax(axis=0), np.asarray(data.classes)).to_numpy()
    sizes = counts.sum(axis=1, keepdims=True)
    return {
        "loss": as_in_r.objective,
        "purity": counts.max(axis=1).sum() / counts.sum(),
        "entropy": (sizes * special.entr(counts / sizes)).sum() / (counts.sum() * np.log(counts.shape[1])),
        "curve": as_in_r.history.objective,
        "plain_mu": plain.objective,
    }
