"""QP runs. The gap is (F − F*)/|F*|, with F* from the exact solver."""

import numpy as np

from replication import nqp
from replication.core.driver import Progress
from replication.core.solvers import Solver
from replication.datasets.qp_problems import problem
from replication.nqp.solvers.gradient import spectral_norm
from replication.nqp.solvers.multiplicative import general_update

SMALLEST_GAP = 1e-10  # anything less is rounding
GAPS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
TARGET_GAP = GAPS[-1]


def _solver(method: str, multiple: float, A: np.ndarray, b: np.ndarray, x0: np.ndarray) -> Solver:
    """A gradient solver at a multiple of its default step. The multiplicative update has no step."""
    norm = spectral_norm(A)
    solvers: dict[str, Solver] = {
        "MU": nqp.MU(),
        "GD": nqp.GradientDescent(multiple / norm),
        "PGD": nqp.ProjectedGradient(multiple / norm),
        "EG": nqp.ExponentiatedGradient(multiple / (norm * x0.max() + np.abs(b).max())),
    }
    return solvers[method]


def _gap(objective: np.ndarray, optimum: float) -> np.ndarray:
    return np.maximum((objective - optimum) / (abs(optimum) or 1), SMALLEST_GAP)


def _rises(objective: np.ndarray) -> np.ndarray:
    return np.diff(objective) > 1e-10 * np.abs(objective[1:]).clip(abs(objective.min()))


def first_step(happened: np.ndarray) -> float:
    """The first iteration at which something happened, or infinity if it never did."""
    return float(happened.argmax()) if happened.any() else np.inf


def descend(method: str, steps: int, seed: int, multiple: float = 1.0) -> dict[str, object]:
    """A run on the post's problem. One that diverges keeps its last value."""
    A, b, x0 = problem("random", 30, seed)
    optimum, smallest = nqp.solve(A, b).objective, [x0.min()]
    solver = _solver(method, multiple, A, b, x0)
    s = nqp.solve(A, b, solver, x0, max_iter=steps, tol=0, callback=lambda p: smallest.append(p.x.min()))
    F = np.pad(s.history.objective, (0, steps + 1 - len(s.history.objective)), "edge")
    gap = _gap(F, optimum)
    curves = {"objective": F, "gap": gap, "smallest": np.array(smallest)}
    rises = _rises(s.history.objective)
    return curves | {
        "status": str(s.status),
        "optimum": optimum,
        "final": gap[-1],
        "rises": np.mean([*rises, True] if s.status == "diverged" else rises),
    }


def steps_to_target(
    method: str, family: str, n: int, multiples: tuple[float, ...], limit: int, seed: int
) -> dict[str, object]:
    """The steps to `TARGET_GAP`, at the best of these step sizes. A miss counts as the limit, and has no best.

    `steps_by_gap` has the same for each of `GAPS`, each at its own best step size, with infinity for a miss.
    """
    A, b, x0 = problem(family, n, seed)
    optimum, fewest, best = nqp.solve(A, b).objective, np.full(len(GAPS), np.inf), np.nan

    def arrived(progress: Progress) -> bool:
        return bool(progress.objective - optimum <= TARGET_GAP * abs(optimum))

    for multiple in (1.0,) if method == "MU" else multiples:
        solver, allowed = _solver(method, multiple, A, b, x0), int(min(fewest[-1], limit))
        s = nqp.solve(A, b, solver, x0, max_iter=allowed, tol=0, callback=arrived)
        gaps = _gap(s.history.objective, optimum)
        fewest = np.minimum(fewest, [first_step(gaps <= gap) for gap in GAPS])
        best = multiple if s.status == "interrupted" else best
    at_edge = method != "MU" and best in (min(multiples), max(multiples))
    last = {"steps": int(min(fewest[-1], limit)), "reached": not np.isnan(best), "at_edge": at_edge}
    return last | {"steps_by_gap": fewest}


def simple_rule(steps: int, seed: int) -> dict[str, object]:
    """Rule (6) with negative entries in A, and its distance from rule (11) where both apply.

    `solve` refuses such an A for rule (6), so the formula is applied here as printed.
    """
    A, b, x0 = problem("random", 30, seed)
    smallest, x = [x0.min()], x0
    for _ in range(steps):
        x = x * np.abs(b) / (A @ x)  # (6)
        smallest.append(x.min())
    general, simple = (nqp.solve(A * A, -np.abs(b), name, x0, max_iter=steps, tol=0).x for name in ("mu", "mu-nonneg"))
    return {"smallest": np.array(smallest), "difference": np.abs(general - simple).max() / simple.max()}


def _first_rise(A: np.ndarray, b: np.ndarray, x: np.ndarray, steps: int) -> float:
    cost = [x @ A @ x / 2 + b @ x]
    for _ in range(steps):
        x = general_update(x, A @ x, b, np.zeros_like(x))  # (11), where A has no negative entry
        cost.append(x @ A @ x / 2 + b @ x)
    return 1 + first_step(_rises(np.array(cost)))


def merely_nonnegative(steps: int, problems: int, seed: int) -> dict[str, np.ndarray]:
    """The step at which rule (11) first raises F, for random nonnegative matrices A that `solve` would refuse.

    The control is (A + Aᵀ)/2, which gives the same F. The last array tells whether that matrix is indefinite.
    """
    rng, rows = np.random.default_rng([seed, 1]), []
    for _ in range(problems):
        A, b, x0 = rng.uniform(0, 10, (30, 30)), rng.uniform(-5, 5, 30), rng.uniform(0, 1, 30)
        symmetric = (A + A.T) / 2
        indefinite = np.linalg.eigvalsh(symmetric)[0] < 0
        rows.append((_first_rise(A, b, x0, steps), _first_rise(symmetric, b, x0, steps), indefinite))
    return dict(zip(("first_rise", "first_rise_if_symmetric", "indefinite"), np.array(rows).T, strict=True))
