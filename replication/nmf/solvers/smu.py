"""Kasai's stochastic multiplicative update."""

from dataclasses import dataclass
from typing import ClassVar

from replication.nmf.problem import Factors
from replication.nmf.solvers.stochastic import Batch, StochasticMU


@dataclass(frozen=True, kw_only=True)
class SMU(StochasticMU[None]):
    """Kasai's stochastic multiplicative update, the solver "smu".

    It applies Lee and Seung's rule to one batch v of columns of V at a time. With the coefficients h of that batch::

        h ← h ⊙ Wᵀv ⊘ WᵀWh
        W ← W ⊙ (1 − α + α P ⊘ Q),  with P = vhᵀ and Q = Whhᵀ

    ⊙ and ⊘ act entry by entry, and Q − P is the gradient in W of the batch's squared error.

    Parameters
    ----------
    batch_size : int, default 20
        The number of columns in a step.
    sampling : {"shuffle", "cyclic", "uniform"}, default "shuffle"
        The order of the columns: a new one for each pass, always their own, or draws with replacement.
    step_ratio : float, default 1
        The first α. A value above 1 is our extension, which `StochasticMU` describes.
    decay : float, default 1
        The factor by which α is multiplied after each epoch.
    h_repeats : int, default 1
        The number of updates of h in a step.
    even_batches : bool, default False
        Whether to share the columns evenly among the batches. Otherwise the last has what is left over.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, nmf.SMU(batch_size=10), max_epochs=20).relative_error < 0.3
    True
    """

    citation: ClassVar[str] = "kasai2018svrmu"

    def estimate(self, batch: Batch[None]) -> Factors:
        p, m = batch.sums()
        P = m
        Q = p
        return P, Q
