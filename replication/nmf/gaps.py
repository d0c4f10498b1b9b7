"""Made-up gaps that have the shape of the real ones, on which a way of filling them can be scored.

Scattered entries are far easier to fill than a month without readings. So the real pattern of gaps is moved by a random
number of rows and columns, around the edges, and the observed entries on which it falls are held out:

    real (x)       held out (o)
    x . . .        x . . o
    x . . .        x o . o
    . . x .        . o x .
    . . x .        . . x .
"""

import numpy as np

LEAST_SHARE, MOST_SHARE = 0.05, 0.2  # About this much of what was observed is held out.
ATTEMPTS = 20


def held_out(observed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """True at the observed entries to hide. Each row and column that has an observed entry keeps one."""
    gaps = ~observed & predictable(observed)
    hidden = np.zeros_like(observed)
    for _ in range(ATTEMPTS if gaps.any() else 0):  # In a small matrix the gaps may fall on themselves.
        hidden = _moved(_thinned(gaps, rng), rng) & observed
        hidden &= predictable(observed & ~hidden)
        if hidden.any():
            break
    return hidden


def predictable(observed: np.ndarray) -> np.ndarray:
    """True where both the row and the column have an observed entry."""
    return np.outer(observed.any(axis=1), observed.any(axis=0))


def _moved(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pattern in a random place, or in several if it is too small to give a steady score."""
    rows, columns = np.nonzero(gaps)
    copies = int(np.ceil(LEAST_SHARE * gaps.size / max(len(rows), 1)))
    M, N = gaps.shape
    moved = np.zeros_like(gaps)
    moved[(rows + rng.integers(M, size=(copies, 1))) % M, (columns + rng.integers(N, size=(copies, 1))) % N] = True
    return moved


def _thinned(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random choice of whole runs of gaps, if hiding all of them would leave too little to fit."""
    share = MOST_SHARE / gaps.mean()
    if share >= 1:
        return gaps
    runs = min(_numbered_runs(gaps), _numbered_runs(gaps.T).T, key=np.max)  # The fewer runs are the longer ones.
    return gaps & (rng.random(runs.max() + 1) < share)[runs]


def _numbered_runs(gaps: np.ndarray) -> np.ndarray:
    """At each gap, the number of the unbroken run along its row to which it belongs."""
    begins = gaps & np.diff(gaps, axis=1, prepend=False)
    return np.cumsum(begins).reshape(gaps.shape)
