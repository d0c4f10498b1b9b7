"""Time delays: a signal as nonnegative amounts of delayed copies of its source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replication.core import checks
from replication.core.errors import InputError
from replication.nqp.api import Solution, solve
from replication.nqp.inputs import SMALLER


@dataclass(frozen=True)
class Echoes:
    """The echoes of a source in a received signal, as `echo_delays` returns them.

    Attributes
    ----------
    delays : ndarray of shape (n,)
        The grid of delays, in samples.
    amplitudes : ndarray of shape (n,)
        The amount of the source that arrives after each delay.
    solution : Solution
        The answer to the QP, with its status.

    Examples
    --------
    >>> from replication import nqp
    >>> echoes = nqp.echo_delays([1, 0, 0], [0, 0.5, 0], delays=[0, 1, 2])
    >>> echoes.amplitudes.round(6)
    array([0. , 0.5, 0. ])
    """

    delays: np.ndarray
    amplitudes: np.ndarray
    solution: Solution

    def peaks(self, threshold: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
        """Merge each run of neighbouring strong delays into one echo.

        Parameters
        ----------
        threshold : float, default 0.05
            A delay is strong if its amplitude is above this share of the largest.

        Returns
        -------
        delays : ndarray of shape (echoes,)
            The mean delay of each run, weighted by the amplitudes.
        amplitudes : ndarray of shape (echoes,)
            The sum of each run's amplitudes.
        """
        strong = np.flatnonzero(self.amplitudes > threshold * self.amplitudes.max())
        runs = [run for run in np.split(strong, np.flatnonzero(np.diff(strong) > 1) + 1) if len(run)]
        delays = [np.average(self.delays[run], weights=self.amplitudes[run]) for run in runs]
        return np.array(delays), np.array([self.amplitudes[run].sum() for run in runs])


def delayed_copies(source: np.ndarray, delays: np.ndarray, length: int) -> np.ndarray:
    """One column for each delay, by band-limited interpolation. The padding keeps a copy from wrapping round."""
    padded = 2 * (max(len(source), length) + int(np.abs(delays).max())) + 1
    shift = np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(padded), delays))
    return np.fft.irfft(np.fft.rfft(source, padded)[:, None] * shift, padded, axis=0)[:length]


@checks.refusing_if_memory_runs_out(SMALLER)
def echo_delays(source: ArrayLike, received: ArrayLike, delays: ArrayLike, **options: Any) -> Echoes:
    """Estimate time delays, by fitting a signal with nonnegative amounts of delayed copies of its source.

    Parameters
    ----------
    source : array_like of shape (s,)
        The signal that was sent.
    received : array_like of shape (r,)
        The signal that came back.
    delays : array_like of shape (n,)
        A rising grid of delays in samples, which may be finer than one sample.
    **options
        Further arguments of `solve`, such as ``solver="mu"``.

    Returns
    -------
    Echoes
        The `amplitudes` at the `delays`, their `peaks()`, and the `solution` of the QP.

    Examples
    --------
    >>> from replication import nqp
    >>> echoes = nqp.echo_delays([1, -1], [1, -1, 0.5, -0.5], delays=[0, 1, 2])
    >>> delays, amplitudes = echoes.peaks()
    >>> delays.round(6), amplitudes.round(6)
    (array([0., 2.]), array([1. , 0.5]))
    """
    source, received = checks.finite("source", source, 1), checks.finite("received", received, 1)
    grid = checks.finite("delays", delays, 1)
    if not (source.size and received.size and grid.size) or (np.diff(grid) <= 0).any():
        raise InputError("Give a source, a received signal and a rising grid of delays, none of them empty.")
    copies = delayed_copies(source, grid, len(received))
    solution = solve(copies.T @ copies, -copies.T @ received, **options)
    return Echoes(grid.copy(), solution.x, solution)
