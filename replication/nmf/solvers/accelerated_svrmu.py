"""Kasai's accelerated SVRMU."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.solvers.svrmu import SVRMU


@dataclass(frozen=True, kw_only=True)
class AcceleratedSVRMU(SVRMU):
    """Kasai's accelerated SVRMU, the baseline "accelerated-svrmu".

    It is `SVRMU`, but each step repeats the cheap update of h with the same WᵀW and Wᵀv until h has settled.

    Parameters
    ----------
    batch_size, sampling, step_ratio, decay, even_batches, passes
        The settings of `SVRMU`, with the same defaults.
    h_repeats : int, default 10
        The most updates of h in a step.
    epsilon : float, default 0.01
        The updates end sooner if the last one changed h by less than this share of the change of all together.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, "accelerated-svrmu:batch_size=10", max_epochs=20).relative_error < 0.3
    True
    """

    h_repeats: int = 10
    epsilon: float = 0.01

    search_ranges: ClassVar[SearchRanges] = {
        **SVRMU.search_ranges,
        "h_repeats": {"low": 2, "high": 50, "log": True, "integer": True},
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("epsilon", self.epsilon, 0, 1)

    def update_h(self, WtW: np.ndarray, Wtv: np.ndarray, h: np.ndarray, floor: float) -> np.ndarray:
        first = h
        for _ in range(self.h_repeats):
            previous, h = h, np.maximum(h * (Wtv / (WtW @ h)), floor)
            if np.linalg.norm(h - previous) < self.epsilon * np.linalg.norm(h - first):
                break
        return h
