"""Components that the data does not need.

When the rank is above the data's, a solver may leave a component that is only rounding noise, or whose column of W is
minute or huge. WH is still right, but the coefficients of new data on such a column would be far from the data's size.
"""

import numpy as np

ROUNDINGS = 100  # A component is noise if its relative size is under this many times the machine epsilon.
DOUBLINGS = 6  # A column of W may be longer or shorter than an ordinary one by a factor of 2 to this power.


def tidy_components(W: np.ndarray, H: np.ndarray) -> None:
    """Set the components that are noise to zero, and rescale extreme columns of W. WH changes only by rounding."""
    noise_level = ROUNDINGS * float(np.finfo(W.dtype).eps)
    W_lengths, H_lengths = _row_lengths(W.T), _row_lengths(H)
    sizes = W_lengths * H_lengths

    noise = sizes <= noise_level * sizes.max()
    if noise.any():
        # A small component is no noise if it matters to a small row or column of WH.
        noise &= _negligible_in_each_column(W.T, H, noise_level) & _negligible_in_each_column(H, W.T, noise_level)
        W[:, noise], H[noise] = 0, 0

    sound = np.flatnonzero(~noise & (W_lengths > 0))
    if len(sound):
        # The ordinary length is the one nearest to an even split of the largest component between W and H.
        exponents = np.log2(W_lengths[sound])
        ordinary = exponents[np.argmin(np.abs(exponents - np.log2(sizes.max()) / 2))]
        for k, shift in zip(sound, np.rint(ordinary - exponents).astype(int).tolist(), strict=True):
            if abs(shift) > DOUBLINGS:
                W[:, k], H[k] = np.ldexp(W[:, k], shift), np.ldexp(H[k], -shift)  # A power of two scales exactly.


def twins(Wt: np.ndarray, fixed: int, must_be_equal: bool) -> list[tuple[int, int]]:
    """Pairs of components, the second of them free, whose columns of W are multiples of each other, or even equal."""
    lengths = _row_lengths(Wt)
    unit = Wt / np.where(lengths > 0, lengths, np.inf)[:, None]
    are_alike = unit @ unit.T > 1 - 1e-13
    if must_be_equal:
        are_alike &= np.isclose(lengths[:, None], lengths, rtol=1e-7, atol=0)
    return [(first, second) for first, second in np.argwhere(np.triu(are_alike, 1)).tolist() if second >= fixed]


def with_twins_parted(
    W: np.ndarray, H: np.ndarray, fixed: int, sum_to_one: bool, rng: np.random.Generator
) -> np.ndarray:
    """H with a random part of each twin's row moved to the other's, which leaves WH as it is.

    Twins are components whose columns of W are multiples of each other. Multiplicative steps treat them alike, so they
    would stay twins, and the run would end at a saddle.
    """
    if not (pairs := twins(W.T, fixed, sum_to_one)):
        return H
    H, lengths = H.copy(), _row_lengths(W.T)
    for second, first in {second: first for first, second in pairs}.items():
        moved = H[second] * rng.random(H.shape[1]) / 2
        H[second] -= moved
        H[first] += moved * lengths[second] / lengths[first]
    return H


def _row_lengths(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("kj,kj->k", X, X, dtype=np.float64))


def _negligible_in_each_column(Wt: np.ndarray, H: np.ndarray, share: float) -> np.ndarray:
    """For each component, whether it makes up at most this share of every column of WH."""
    parts = _row_lengths(Wt)[:, None] * H
    return (parts <= share * parts.sum(axis=0)).all(axis=1)
