"""How far a point is from the KKT conditions of a QP, with each variable judged against its own terms.

Variable i is optimal if its gradient gᵢ = (b + Ax + Bᵀλ)ᵢ is zero, or if it rests on the bound that gᵢ pushes it
toward. Its residual is the smaller of two ratios: |gᵢ| over the size of the terms of that sum, and its distance from
that bound over the size that those terms give it, or that of the problem's smallest variable if that is less. Sizes of
different variables are compared as √Aᵢᵢ xᵢ, which does not depend on their units.
"""

import numpy as np

from replication.kernels.compiling import kernel

# Terms that cancel each other count with this share, so that at the default tolerance they excuse only their rounding.
CANCELLED = 1e-6
# They count at most this many times the terms that remain. Otherwise a far point on an unbounded ray would pass.
MOST_EXCUSED = 1e5
EPS = float(np.finfo(np.float64).eps)


@kernel
def gradient_and_coupling(A: np.ndarray, b: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ax + b and |A||x| for a symmetric A, from the rows of the nonzero x."""
    gradient, coupling, rows, count = np.empty(len(x)), np.empty(len(x)), np.empty(len(x), np.intp), 0
    for i in range(len(x)):
        gradient[i], coupling[i], rows[count] = b[i], 0.0, i
        count += x[i] != 0
    whole = count - count % 4
    for p in range(0, whole, 4):  # four rows at once are read from memory about twice as fast as one by one
        r0, r1, r2, r3 = A[rows[p]], A[rows[p + 1]], A[rows[p + 2]], A[rows[p + 3]]
        x0, x1, x2, x3 = x[rows[p]], x[rows[p + 1]], x[rows[p + 2]], x[rows[p + 3]]
        for j in range(len(x)):
            t0, t1, t2, t3 = x0 * r0[j], x1 * r1[j], x2 * r2[j], x3 * r3[j]
            gradient[j] += t0 + t1 + t2 + t3
            coupling[j] += abs(t0) + abs(t1) + abs(t2) + abs(t3)
    for p in range(whole, count):
        row, weight = A[rows[p]], x[rows[p]]
        for j in range(len(x)):
            gradient[j] += weight * row[j]
            coupling[j] += abs(weight * row[j])
    return gradient, coupling


@kernel
def bound_on_coupling(x: np.ndarray, root: np.ndarray, curved: np.ndarray) -> np.ndarray:
    """An upper bound on |A||x|, since |Aᵢⱼ| ≤ √(Aᵢᵢ Aⱼⱼ) in a semidefinite matrix."""
    total, bound = 0.0, np.empty(len(x))
    for i in range(len(x)):
        total += root[i] * abs(x[i]) if curved[i] else 0.0
    for i in range(len(x)):
        bound[i] = root[i] * total if curved[i] else 0.0
    return bound


@kernel
def variable_sizes(
    cost: np.ndarray, root: np.ndarray, lower: np.ndarray, upper: np.ndarray, coupling: np.ndarray, forced: float
) -> tuple[float, float]:
    """The smallest and the largest size √Aᵢᵢ |xᵢ| to expect of a variable that is not zero.

    A variable's size is where its own cost would put it if it were alone, so a higher cost at a bound changes nothing.
    `forced` is a size that an equality demands, or 0. If nothing draws any variable from zero, the problem has no
    size of its own, and x is measured against 1 or against its costs, whichever is stricter.
    """
    smallest, largest, fallback = forced if forced > 0 else np.inf, forced, np.inf
    for i in range(len(cost)):
        alone = abs(max(min(-cost[i] / root[i], root[i] * upper[i]), root[i] * lower[i]))
        if alone > 0:
            smallest, largest = min(smallest, alone + coupling[i] / root[i]), max(largest, alone)
        fallback = min(fallback, cost[i] / root[i] if 0 < cost[i] / root[i] < root[i] else root[i])
    return (min(smallest, largest), largest) if largest > 0 else (fallback, fallback)


@kernel
def residuals(
    x: np.ndarray,
    gradient: np.ndarray,
    coupling: np.ndarray,
    shift: np.ndarray,
    shift_terms: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    root: np.ndarray,
    curved: np.ndarray,
    forced: float,
) -> np.ndarray:
    """Each variable's residual, with the sign of its gradient. `shift` is Bᵀλ, a sum of terms of size |`shift_terms`|.

    `root` is √Aᵢᵢ where `curved` is true, and a positive stand-in where row i of A is zero.
    """
    cost, pull, result = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
    for i in range(len(x)):
        cost[i] = b[i] + shift[i]
        pull[i] = cost[i] if abs(cost[i]) > 16 * EPS * abs(shift_terms[i]) else 0.0  # Mere rounding sets no size.
    smallest, largest = variable_sizes(pull, root, lower, upper, coupling, forced)
    for i in range(len(x)):
        slope, expected = gradient[i] + shift[i], root[i] * largest
        terms = abs(cost[i]) + min(coupling[i], expected)
        terms += min(CANCELLED * coupling[i], MOST_EXCUSED * expected) + CANCELLED * abs(shift_terms[i])
        size = smallest
        if curved[i]:
            # All the terms of a variable without a cost may tend to zero, so it is given a share of the smallest size.
            borrowed = CANCELLED * smallest if b[i] == 0 else 0.0
            size = min(smallest, (abs(b[i]) + abs(shift[i]) + coupling[i]) / root[i] + borrowed)
            terms = max(terms, root[i] * size)
        distance = x[i] - lower[i] if slope > 0 else upper[i] - x[i]
        result[i] = 0.0
        if slope != 0 and distance > 0:
            # The distance must be too small to matter both to the other variables and to the objective.
            off_bound = distance / size * max(root[i], abs(slope) / size)
            result[i] = np.sign(slope) * min(abs(slope) / terms, off_bound)
        unexcused = EPS * (coupling[i] - MOST_EXCUSED / CANCELLED * expected)
        if unexcused > abs(result[i]) * terms and lower[i] < x[i] < upper[i]:  # rounding may hide the gradient
            result[i] = (unexcused if slope > 0 else -unexcused) / terms
        outside = max(lower[i] - x[i], x[i] - upper[i]) * root[i] / size
        if outside > abs(result[i]):
            result[i] = -outside if x[i] < lower[i] else outside
    return result


@kernel
def extremes(residual: np.ndarray, equality_row: np.ndarray) -> tuple[float, float]:
    """The worst residual that a lower multiplier λ would reduce, and minus the worst that a higher one would."""
    highest, lowest = 0.0, 0.0
    for i in range(len(equality_row)):
        signed = np.sign(equality_row[i]) * residual[i]
        highest, lowest = max(highest, signed), min(lowest, signed)
    return highest, lowest


@kernel
def best_multiplier(
    x: np.ndarray,
    gradient: np.ndarray,
    coupling: np.ndarray,
    equality_row: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    root: np.ndarray,
    curved: np.ndarray,
    forced: float,
) -> float:
    """The multiplier λ of one equality that makes the worst residual least. The two `extremes` are equal in size there.

    It bisects the bit patterns of the floating-point numbers, so it needs no guess at λ's size.
    """
    bits, shift = np.zeros(1, np.int64), np.empty(len(x))
    magnitude = bits.view(np.float64)
    too_near, far_enough, direction = 0, 0x7FE0000000000000, 0.0  # the patterns of 0 and of 9e307
    best, least = 0.0, np.inf
    while far_enough - too_near > 1:
        for i in range(len(x)):
            shift[i] = direction * magnitude[0] * equality_row[i]
        signed = residuals(x, gradient, coupling, shift, shift, b, lower, upper, root, curved, forced)
        highest, lowest = extremes(signed, equality_row)
        if max(highest, -lowest) < least:
            best, least = direction * magnitude[0], max(highest, -lowest)
        if direction == 0:  # the first trial is λ = 0, and tells the sign
            if highest + lowest == 0:
                return 0.0
            direction = -np.sign(highest + lowest)
        elif direction * (highest + lowest) < 0:
            too_near = bits[0]
        else:
            far_enough = bits[0]
        bits[0] = too_near + (far_enough - too_near) // 2
    return best


@kernel
def column_residuals(
    X: np.ndarray,
    GX: np.ndarray,
    coupling: np.ndarray,
    B: np.ndarray,
    root: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """For each column of min ½xᵀGx − bᵀx within the bounds, the largest ratio of a wrong gradient to its terms.

    This short form of `residuals` holds for least squares, which is never unbounded, and for an x that lies exactly
    on the bounds that it meets. `root` is √Gᵢᵢ.
    """
    worst, smallest = np.zeros(X.shape[1]), np.full(X.shape[1], np.inf)
    for i in range(len(X)):
        inverse = 1 / root[i]
        for j in range(X.shape[1]):
            alone = (abs(B[i, j]) if lower[i] < 0 else B[i, j]) * inverse
            smallest[j] = alone if 0 < alone < smallest[j] else smallest[j]
    for i in range(len(X)):
        low, high = lower[i], upper[i]
        for j in range(X.shape[1]):
            gradient = GX[i, j] - B[i, j]
            wrong = max(gradient if X[i, j] > low else 0.0, -gradient if X[i, j] < high else 0.0)
            borrowed = CANCELLED * root[i] * smallest[j] if B[i, j] == 0 and smallest[j] < np.inf else 0.0
            ratio = wrong / (abs(B[i, j]) + coupling[i, j] + borrowed + 1e-307)
            worst[j] = ratio if ratio > worst[j] else worst[j]
    return worst
