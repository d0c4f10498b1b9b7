"""A primal active-set method in Gram form, after Lawson and Hanson, that never raises the objective.

It keeps a Cholesky factor L on the free variables, and updates it as they come and go. A variable that is not free
stays where it is, at a bound or not, so any feasible x is a start. The free block is kept definite: a variable that
would make it singular is instead moved along the flat direction that it reveals.
"""

import numpy as np

from replication.kernels.cholesky import backward, drop, forward
from replication.kernels.compiling import inner_kernel, kernel
from replication.kernels.optimality import gradient_and_coupling

WORKING, OPTIMAL, UNBOUNDED = 0, 1, 2
ROUNDING = 4e-16
NEGLIGIBLE = 1e-11  # Rounding in the factor could explain this share of a sum.
JUMP = 1e3  # If λ changes by this factor, the step has lost so many digits that it is computed again.
FAR = 1e6  # A bound at this many times the size of x is as good as none.
ENTRIES_PER_CALL = 1e9  # After reading this many entries of A and L the kernel returns, so Python can notice Ctrl-C.


@kernel
def first_bound(
    x: np.ndarray, lower: np.ndarray, upper: np.ndarray, index: np.ndarray, d: np.ndarray, longest: float
) -> tuple[float, int]:
    """The length of the step along d, up to `longest`, and the position whose bound blocks it, or −1."""
    length, blocker = longest, -1
    for p in range(len(d)):
        if d[p] != 0:
            room = ((upper[index[p]] if d[p] > 0 else lower[index[p]]) - x[index[p]]) / d[p]
            if room < length:
                length, blocker = room, p
    return length, blocker


@kernel
def move(
    x: np.ndarray, lower: np.ndarray, upper: np.ndarray, index: np.ndarray, d: np.ndarray, length: float, blocker: int
) -> None:
    """Step along d, and put the variable at the position `blocker` exactly on its bound."""
    for p in range(len(d)):
        i = index[p]
        x[i] = min(max(x[i] + length * d[p], lower[i]), upper[i])
        if p == blocker:
            x[i] = upper[i] if d[p] > 0 else lower[i]


@inner_kernel
def _newton(L: np.ndarray, index: np.ndarray, g: np.ndarray, equality_row: np.ndarray, multiplier: float) -> tuple:
    """The step to the minimum over the free variables that keeps the equality, and the multiplier there."""
    d, u, involved = np.empty(len(index)), np.empty(len(index)), 0
    for p, i in enumerate(index):
        d[p], u[p] = -(g[i] + multiplier * equality_row[i]), equality_row[i]
        involved += equality_row[i] != 0
    forward(L, d)
    if involved:
        forward(L, u)
        change = np.dot(u, d) / np.dot(u, u)
        multiplier += change
        for p in range(len(d)):
            d[p] -= change * u[p]
    backward(L, d)
    if involved == 1:  # the equality pins that variable, and rounding must not push it over a bound
        for p, i in enumerate(index):
            d[p] *= equality_row[i] == 0
    return d, multiplier


@kernel
def steepest_variable(
    x: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    slope: np.ndarray,
    own_terms: np.ndarray,
    coupling: np.ndarray,
    root: np.ndarray,
    excluded: np.ndarray,
) -> int:
    """The variable with the steepest slope that it can follow and that is not rounding, or −1."""
    size = 0.0
    for i in range(len(x)):
        size += root[i] * abs(x[i])
    chosen, steepest = -1, 0.0
    for i in range(len(x)):
        movable = x[i] > lower[i] if slope[i] > 0 else x[i] < upper[i]
        # The factor spreads rounding among the variables, but that excuses only a small share of a variable's terms.
        noise = ROUNDING * own_terms[i] + min(ROUNDING * root[i] * size, 1e-14 * coupling[i])
        if movable and not excluded[i] and abs(slope[i]) > max(noise, steepest * root[i]):
            if root[i] == 0:
                return i
            chosen, steepest = i, abs(slope[i]) / root[i]
    return chosen


@kernel
def admit(
    M: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    root: np.ndarray,
    x: np.ndarray,
    L: np.ndarray,
    free: np.ndarray,
    count: int,
    newest: int,
    slope: float,
    ray: np.ndarray,
) -> tuple[int, int]:
    """Free a variable, first moving along any flat direction that it opens. Returns a state and the new count.

    The state is OPTIMAL if the variable offers no descent after all. It is UNBOUNDED if no bound blocks the flat
    direction. That direction is then written to `ray`, for the caller to check.
    """
    while True:
        free[count], row, d = newest, L[count, :count], np.empty(count + 1)
        for p in range(count):
            row[p] = M[newest, free[p]]
        forward(L, row)
        pivot = M[newest, newest]
        for p in range(count):
            pivot -= row[p] ** 2
            d[p] = row[p]
        backward(L, d[:count])
        d[count], length_of_d = -1.0, 0.0  # now dᵀMd is the pivot
        for p in range(count + 1):
            length_of_d += abs(d[p]) * root[free[p]]
        if pivot > ROUNDING * length_of_d**2:
            L[count, count] = np.sqrt(pivot)
            return WORKING, count + 1

        # The direction d is flat. Clear its rounding and turn it downhill. Since Ad = 0, only b can give it a slope.
        along_b, terms = 0.0, 0.0
        for p in range(count + 1):
            significant = root[newest] == 0 or abs(d[p]) * root[free[p]] > NEGLIGIBLE * length_of_d
            d[p] = np.sign(slope) * d[p] if significant else 0.0
            along_b += d[p] * b[free[p]]
            terms += abs(d[p] * b[free[p]])
        if not along_b < -NEGLIGIBLE * terms:
            return OPTIMAL, count
        length, blocker = first_bound(x, lower, upper, free, d, np.inf)
        size = 0.0
        for i in free[:count]:
            size += root[i] * abs(x[i])
        # The rounding of Ad, times x, can pass for a slope where an ill-conditioned A has made x large.
        if length * length_of_d > FAR * size and not -along_b > ROUNDING * length_of_d * size:
            return OPTIMAL, count
        if blocker < 0:
            ray[:] = 0
            for p in range(count + 1):
                ray[free[p]] = d[p]
            return UNBOUNDED, count
        move(x, lower, upper, free, d, length, blocker)
        if blocker == count:
            return WORKING, count
        drop(L, free, count, np.full(1, blocker))
        count -= 1


@kernel
def descend(
    A: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    equality_row: np.ndarray,
    M: np.ndarray,
    x: np.ndarray,
    L: np.ndarray,
    free: np.ndarray,
    count: int,
    barred: np.ndarray,
    multiplier: float,
    steps: int,
    ray: np.ndarray,
) -> tuple[int, int, float]:
    """Free up to `steps` variables. x, L, free[:count] and `barred` change in place. Returns (state, count, λ).

    L is the Cholesky factor of M on the free variables. Without an equality, `equality_row` e is zero and M is A. With
    one, M is A plus a multiple of eeᵀ: that changes no step that keeps eᵀx, and makes every flat direction keep it.
    `barred` marks the variables that have been tried in vain since the last progress.
    """
    n = len(x)
    root, slope, own_terms, excluded = np.empty(n), np.empty(n), np.empty(n), np.empty(n, np.bool_)
    for i in range(n):
        root[i] = np.sqrt(M[i, i])
    g, coupling = gradient_and_coupling(A, b, x)
    newest, entries_read = -1, 0.0
    for step in range(steps + 1):
        # Go to the minimum over the free variables, and fix each one that meets a bound on the way.
        while count:
            d, updated = _newton(L, free[:count], g, equality_row, multiplier)
            if abs(updated) > JUMP * abs(multiplier):
                multiplier = updated
                d, updated = _newton(L, free[:count], g, equality_row, multiplier)
            while abs(multiplier) > JUMP * abs(updated):  # The rounding of the old λe has swamped g.
                multiplier, g = updated, gradient_and_coupling(A, b, x)[0]
                d, updated = _newton(L, free[:count], g, equality_row, multiplier)
            multiplier = updated
            length, blocker = first_bound(x, lower, upper, free, d, 1.0)
            move(x, lower, upper, free, d, length, blocker)
            if newest >= 0 and length > 0:
                barred[:] = False
                newest = -1
            if blocker < 0:
                break
            for i in free[:count]:  # what is left of the gradient after a part of the Newton step
                g[i] = (1 - length) * (g[i] + multiplier * equality_row[i]) - multiplier * equality_row[i]
            if free[blocker] == newest:  # It went straight back to a bound, so its slope was only rounding error.
                barred[newest], newest = True, -1
            drop(L, free, count, np.full(1, blocker))
            count -= 1
            entries_read += 2 * count**2
            if entries_read > ENTRIES_PER_CALL:
                return WORKING, count, multiplier
        entries_read += count * (n + 2 * count)
        if step == steps or entries_read > ENTRIES_PER_CALL:
            break

        g, coupling = gradient_and_coupling(A, b, x)
        for i in range(n):
            slope[i], own_terms[i] = g[i] + multiplier * equality_row[i], abs(b[i]) + abs(multiplier * equality_row[i])
            excluded[i] = barred[i]
        for i in free[:count]:
            excluded[i] = True
        newest = steepest_variable(x, lower, upper, slope, own_terms, coupling, root, excluded)
        if newest < 0:
            return OPTIMAL, count, multiplier
        state, count = admit(M, b, lower, upper, root, x, L, free, count, newest, slope[newest], ray)
        if state != WORKING:
            barred[newest], newest = True, -1
        if state == UNBOUNDED:
            return UNBOUNDED, count, multiplier
    return WORKING, count, multiplier
