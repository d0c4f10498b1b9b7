"""Half an epoch for a β-divergence: a Newton step in four components at a time, for every row of V.

Each lane of a register takes one row v of V, with its coefficients x and its model y = xᵀF, where F is the other
factor. In a `panel`, [k, p] is the weight of component k in entry p: a number for dense V, and a register for sparse V.
`importance` holds the weight of each entry of V in the loss, and is packed as V is. It is None if all count alike.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from replication.kernels.compiling import inner_kernel, kernel, spread
from replication.kernels.divergence import divergences
from replication.kernels.lanes import GATHERED, Lanes, exp, gather, if_positive, load_one, log
from replication.kernels.simd import fill, maximum, store, sums
from replication.kernels.slices import Operand, Slices, aligned

SWEEPS = 4  # The quadratic model of a block gets this many sweeps of coordinate descent.
SHRINK = 0.75  # A step removes at most this share of an entry, so that y stays positive...
NEGLIGIBLE = 0.05  # ...and beyond that only what takes less than this share of the row's smallest y.
RUN = 128  # The losses of this many entries are summed in working precision before the sum moves to float64.
LEAST_SHARE = {4: 1e-14, 8: 1e-32}  # By the bytes in a number: y is raised by this share of v, so that v/y is finite.
LEAST_Y = {4: 1e-30, 8: 1e-250}  # This stands for y = 0 in a quotient. Its inverse bounds y^(β−1).


class Step(NamedTuple):
    """How a half-step goes. Give its numbers as floats, so that the kernel compiles once."""

    beta: float
    l1: float
    l2: float
    zeros: float  # This is the share of V's observed entries that are zero.
    sums_Q: bool  # If not, the loss is Kullback–Leibler's without a mask, and Q is the sum of a row of F.
    multiplicative: bool  # Take the plain multiplicative step instead of Newton's.
    length: float  # This is the share of Newton's step to take.
    momentum: float


def _weight(panel: np.ndarray, k: int, p: int) -> Lanes:
    raise NotImplementedError("Only a kernel can read a panel.")


@overload(_weight, strict=False)
def _read_panel(panel: types.Array, k: object, p: object) -> Callable[..., Lanes]:
    if panel.ndim == 2:
        return lambda panel, k, p: panel[np.uintp(k), np.uintp(p)]
    return lambda panel, k, p: load_one(panel, (k * panel.shape[1] + p) * panel.shape[2])


@inner_kernel
def _gather_panel(table: np.ndarray, columns: np.ndarray, panel: np.ndarray) -> None:
    room, lanes = panel.shape[1:]
    for p in range(len(columns)):
        for k in range(0, len(panel), GATHERED):
            weights = gather(table, k, columns, p * lanes)
            for c in range(GATHERED):
                store(panel, ((k + c) * room + p) * lanes, weights[c])


@inner_kernel
def _form_model(v: np.ndarray, panel: np.ndarray, x: np.ndarray, least_share: float, y: np.ndarray) -> Lanes:
    """Write y = xᵀF. Return its smallest entry among those where v > 0."""
    (length, lanes), last = v.shape, len(x) - 1
    negated = fill(load_one(x, 0), -np.inf)
    for k in range(0, len(x), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        x0, x1 = load_one(x, k * lanes), load_one(x, k1 * lanes) * (k + 1 <= last)
        x2, x3 = load_one(x, k2 * lanes) * (k + 2 <= last), load_one(x, k3 * lanes) * (k + 3 <= last)
        for p in range(length):
            total = load_one(y, p * lanes) if k else least_share * load_one(v, p * lanes)
            total = total + x0 * _weight(panel, k, p) + x1 * _weight(panel, k1, p)
            total = total + x2 * _weight(panel, k2, p) + x3 * _weight(panel, k3, p)
            store(y, p * lanes, total)
            if k3 == last:
                negated = maximum(if_positive(load_one(v, p * lanes), 0 - total, -np.inf), negated)
    return 0 - negated


@inner_kernel
def _derivatives(
    v: np.ndarray,
    importance: np.ndarray | None,
    first: int,
    y: np.ndarray,
    panel: np.ndarray,
    block: tuple,
    step: Step,
    least_y: float,
) -> tuple:
    """The parts P and Q of the gradient Q − P in four components, and the upper triangle of their curvature G."""
    (length, lanes), (k0, k1, k2, k3), beta = v.shape, block, step.beta
    P0 = P1 = P2 = P3 = Q0 = Q1 = Q2 = Q3 = fill(load_one(y, 0), 0)
    G00 = G01 = G02 = G03 = G11 = G12 = G13 = G22 = G23 = G33 = P0
    constant, slope, at_zero = P0 + (1 - step.zeros) / 2, P0 + (1 + step.zeros) / 2, P0 + max(beta - 1, 0)
    for p in range(length):
        data, model = load_one(v, p * lanes), maximum(load_one(y, p * lanes), least_y)
        w0, w1, w2, w3 = _weight(panel, k0, p), _weight(panel, k1, p), _weight(panel, k2, p), _weight(panel, k3, p)
        inverse = 1 / model
        ratio = data * inverse
        curvature = if_positive(data, constant + slope * ratio, at_zero) * inverse
        if step.sums_Q:
            power = inverse if beta == 0 else fill(data, 1) if beta == 1 else exp((beta - 1) * log(model))
            if importance is not None:
                power = power * load_one(importance, (first + p) * lanes)
            ratio, curvature = ratio * power, curvature * power
            Q0, Q1, Q2, Q3 = Q0 + power * w0, Q1 + power * w1, Q2 + power * w2, Q3 + power * w3
        P0, P1, P2, P3 = P0 + ratio * w0, P1 + ratio * w1, P2 + ratio * w2, P3 + ratio * w3
        c0, c1, c2, c3 = curvature * w0, curvature * w1, curvature * w2, curvature * w3
        G00, G01, G02, G03 = G00 + c0 * w0, G01 + c0 * w1, G02 + c0 * w2, G03 + c0 * w3
        G11, G12, G13 = G11 + c1 * w1, G12 + c1 * w2, G13 + c1 * w3
        G22, G23, G33 = G22 + c2 * w2, G23 + c2 * w3, G33 + c3 * w3
    return (P0, P1, P2, P3), (Q0, Q1, Q2, Q3), (G00, G11, G22, G33), (G01, G02, G03, G12, G13, G23)


@inner_kernel
def _coordinate(x: Lanes, P: Lanes, Q: Lanes, G: Lanes, spare: Lanes, moves: bool, step: Step) -> tuple:
    """A coordinate's descent, the inverse of its curvature, and its lowest change."""
    zero, Q = fill(x, 0), Q + step.l1 + step.l2 * x
    if not moves:
        return zero, zero, zero
    if step.multiplicative:  # The lowest change is then the change itself.
        return zero, zero, if_positive(Q, x * (P / Q), x) - x
    # Newton's step at most triples a y that is far too small. The ratio P/Q tells how much more it should grow.
    descent = (P - Q) * if_positive(Q, maximum(max(step.zeros, 0.125) * P / Q, 1), 1)
    lowest = if_positive(Q, maximum(0 - SHRINK * x - spare, 0 - x), 0)
    return descent, 1 / (G + step.l2), lowest


@inner_kernel
def _step_in_block(
    v: np.ndarray,
    importance: np.ndarray | None,
    first: int,
    y: np.ndarray,
    panel: np.ndarray,
    x: np.ndarray,
    components: np.ndarray,
    totals: np.ndarray,
    peaks: np.ndarray,
    spare: Lanes,
    step: Step,
    least_y: float,
) -> None:
    """Move the first four of `components` in x, and bring y up to date if further components follow."""
    (length, lanes), n = v.shape, len(components)
    k0, k1, k2, k3 = components[0], components[min(1, n - 1)], components[min(2, n - 1)], components[min(3, n - 1)]
    block = k0, k1, k2, k3
    P, Q, G, (G01, G02, G03, G12, G13, G23) = _derivatives(v, importance, first, y, panel, block, step, least_y)
    x0, x1, x2, x3 = load_one(x, k0 * lanes), load_one(x, k1 * lanes), load_one(x, k2 * lanes), load_one(x, k3 * lanes)
    g0, inverse0, lowest0 = _coordinate(x0, P[0], Q[0] + totals[k0], G[0], spare / peaks[k0], n > 0, step)
    g1, inverse1, lowest1 = _coordinate(x1, P[1], Q[1] + totals[k1], G[1], spare / peaks[k1], n > 1, step)
    g2, inverse2, lowest2 = _coordinate(x2, P[2], Q[2] + totals[k2], G[2], spare / peaks[k2], n > 2, step)
    g3, inverse3, lowest3 = _coordinate(x3, P[3], Q[3] + totals[k3], G[3], spare / peaks[k3], n > 3, step)
    d0, d1, d2, d3 = lowest0, lowest1, lowest2, lowest3
    if not step.multiplicative:
        d0 = d1 = d2 = d3 = fill(x0, 0)
        for _ in range(SWEEPS):  # Without curvature a quotient is −∞ or NaN, and `maximum` then takes the bound.
            d0 = maximum((g0 - G01 * d1 - G02 * d2 - G03 * d3) * inverse0, lowest0)
            d1 = maximum((g1 - G12 * d2 - G13 * d3 - G01 * d0) * inverse1, lowest1)
            d2 = maximum((g2 - G23 * d3 - G02 * d0 - G12 * d1) * inverse2, lowest2)
            d3 = maximum((g3 - G03 * d0 - G13 * d1 - G23 * d2) * inverse3, lowest3)
        d0, d1, d2, d3 = step.length * d0, step.length * d1, step.length * d2, step.length * d3
        for p in range(length if n > 4 else 0):
            total = load_one(y, p * lanes) + d0 * _weight(panel, k0, p) + d1 * _weight(panel, k1, p)
            store(y, p * lanes, total + d2 * _weight(panel, k2, p) + d3 * _weight(panel, k3, p))
    # A short block repeats its last component, whose real change must be written last.
    store(x, k3 * lanes, x3 + d3)
    store(x, k2 * lanes, x2 + d2)
    store(x, k1 * lanes, x1 + d1)
    store(x, k0 * lanes, x0 + d0)


@inner_kernel
def _add_scores(
    v: np.ndarray,
    importance: np.ndarray | None,
    first: int,
    y: np.ndarray,
    counted: Lanes,
    beta: float,
    scores: np.ndarray,
) -> None:
    """Add the sums of d(v, y), (v − y)², y and y² in the lanes where `counted` is positive."""
    length, lanes = v.shape
    for top in range(0, length, RUN):
        loss = error = total = squares = fill(counted, 0)
        for p in range(top, min(top + RUN, length)):
            data, model = load_one(v, p * lanes), load_one(y, p * lanes)
            divergence, square = divergences(data, model, beta), (data - model) * (data - model)
            if importance is not None:
                weight = load_one(importance, (first + p) * lanes)
                divergence, square = weight * divergence, weight * square
            loss, error = loss + divergence, error + square
            total, squares = total + model, squares + model * model
        for i, each in enumerate((loss, error, total, squares)):
            scores[i] += sums(if_positive(counted, each, 0))[0]


@kernel
def _half_step(
    slices: tuple[int, int],
    values: np.ndarray,
    importance: np.ndarray | None,
    starts: np.ndarray,
    columns: np.ndarray | None,
    counted: np.ndarray,
    operand: np.ndarray,
    totals: np.ndarray,
    peaks: np.ndarray,
    components: np.ndarray,
    step: Step,
    least: tuple[float, float],
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    factors: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scores: np.ndarray,
) -> None:
    (panel, x, y), (X, previous, new, ahead), lanes = room, factors, values.shape[1]
    K, width = X.shape
    for s in range(*slices):
        v = values[starts[s] : starts[s + 1]]
        if columns is not None:
            _gather_panel(operand, columns[starts[s] : starts[s + 1]], panel)
        for k in range(K):
            store(x, k * lanes, load_one(X, k * width + s * lanes))
        spare = NEGLIGIBLE / K * _form_model(v, panel, x, least[0], y)
        for first in range(0, len(components), 4):
            block = components[first:]
            _step_in_block(v, importance, starts[s], y, panel, x, block, totals, peaks, spare, step, least[1])
        for k in range(K):
            at, moved = k * width + s * lanes, load_one(x, k * lanes)
            store(new, at, moved)
            store(ahead, at, maximum(moved + step.momentum * (moved - load_one(previous, at)), 0.5 * moved))
        if len(scores):
            _form_model(v, panel, x, least[0], y)
            _add_scores(v, importance, starts[s], y, load_one(counted, s * lanes), step.beta, scores)


class Scores(NamedTuple):
    """Sums over the entries that the slices hold."""

    loss: float
    squared_error: float
    model: float
    squared_model: float


def half_step(
    V: Slices, F: Operand, X: np.ndarray, previous: np.ndarray, components: np.ndarray, step: Step, scored: bool
) -> tuple[np.ndarray, np.ndarray, Scores]:
    """Step in `components`. Returns the new X, its extrapolation away from `previous`, and its scores if `scored`."""
    new, ahead, parts = np.empty_like(X), np.empty_like(X), {}
    totals = np.zeros(len(X)) if step.sums_Q else F.totals
    least = LEAST_SHARE[X.itemsize], LEAST_Y[X.itemsize] ** (1 / max(1 - step.beta, 1))

    def work(first: int, last: int) -> None:
        panel, x, y = V.panel_for(F), aligned(len(X), X.dtype), aligned(V.longest, X.dtype)
        parts[first] = scores = np.zeros(4 if scored else 0)
        slices = V.slices_from(first), V.slices_from(last)
        matrix, operand = (V.values, V.importance, V.starts, V.columns, V.counted), (F.entries, totals, F.peaks)
        _half_step(slices, *matrix, *operand, components, step, least, (panel, x, y), (X, previous, new, ahead), scores)

    spread(work, len(V.values) + 1, 20 * V.values.size * len(X))
    total = sum((parts[first] for first in sorted(parts)), np.zeros(4)) if scored else np.zeros(4)
    return new, ahead, Scores(*total.tolist())
