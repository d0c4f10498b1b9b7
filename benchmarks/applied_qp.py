"""`python -m benchmarks.applied_qp`: a frontier of portfolios beside PIQP, and a deblurring beside L-BFGS-B.

The returns and the blur are synthetic. The pictures are a real face, and discs that we draw.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage, optimize
from scipy.sparse.linalg import LinearOperator

from benchmarks.counting import counted
from benchmarks.timing import interleaved, report
from replication import datasets, nqp

ASSETS, FACTORS, SECTORS, POINTS = 500, 10, 10, 20
LARGEST_HOLDING, LARGEST_SECTOR = 0.05, 0.12
SIDE, BLUR_WIDTH, NOISE = 200, 2, 0.01


class Market(NamedTuple):
    """Fully invested, long portfolios with Gx ≤ h. Each h asks for another least return."""

    covariance: np.ndarray
    G: np.ndarray
    limits: list[np.ndarray]


def market(rng: np.random.Generator, sectors: int) -> Market:
    """A factor model in yearly units. The targets run from the mean return to 95% of the way to the highest."""
    loadings = np.column_stack([rng.normal(0.16, 0.05, ASSETS), rng.normal(0, 0.05, (ASSETS, FACTORS - 1))])
    covariance = loadings @ loadings.T + np.diag(rng.uniform(0.15, 0.4, ASSETS) ** 2)
    returns = rng.normal(0.07, 0.03, ASSETS)
    members = 1.0 * (rng.integers(SECTORS, size=ASSETS) == np.arange(sectors)[:, None])
    caps = np.full(sectors, LARGEST_SECTOR)
    highest = -optimize.linprog(-returns, members, caps, np.ones((1, ASSETS)), [1], (0, LARGEST_HOLDING)).fun
    targets = returns.mean() + np.linspace(0, 0.95, POINTS) * (highest - returns.mean())
    return Market(covariance, np.vstack([-returns, members]), [np.append(-target, caps) for target in targets])


def our_frontier(given: Market, warm: bool) -> np.ndarray:
    solve = partial(nqp.solve, given.covariance, np.zeros(ASSETS), upper=LARGEST_HOLDING, equality=(np.ones(ASSETS), 1))
    portfolios: list[np.ndarray] = []
    for h in given.limits:
        solution = solve(x0=portfolios[-1] if warm and portfolios else None, inequality=(given.G, h))
        assert solution.converged
        portfolios.append(solution.x)
    return np.array(portfolios)


def piqp_frontier(given: Market) -> np.ndarray:
    """PIQP's dense solver at its default tolerances. It takes Gx ≤ h as it is, and is set up only once."""
    import piqp

    solver, portfolios = piqp.DenseSolver(), []
    solver.setup(
        np.asfortranarray(given.covariance),
        np.zeros(ASSETS),
        A=np.ones((1, ASSETS), order="F"),
        b=np.ones(1),
        G=np.asfortranarray(given.G),
        h_u=given.limits[0],
        x_l=np.zeros(ASSETS),
        x_u=np.full(ASSETS, LARGEST_HOLDING),
    )
    for h in given.limits:
        solver.update(h_u=h)
        assert solver.solve() == piqp.PIQP_SOLVED
        portfolios.append(np.array(solver.result.x))
    return np.array(portfolios)


def frontier_rows(sectors: int) -> list[dict[str, object]]:
    given = market(np.random.default_rng(0), sectors)
    ours = {"warm": partial(our_frontier, given, warm=True), "cold": partial(our_frontier, given, warm=False)}
    exact = ours["warm"]()  # This also loads the kernels.
    timings = interleaved(ours | {"PIQP": partial(piqp_frontier, given)})
    return [
        {
            "Sector limits": sectors,
            "Solver": name,
            "ms": f"{1e3 * seconds:.0f}",
            "Over PIQP": f"{seconds / timings['PIQP'][0]:.2f}",
            "Largest difference in x": f"{np.abs(portfolios - exact).max():.0e}",
        }
        | (counted(ours[name])[1].of_dense_methods() if name in ours else {})
        for name, (seconds, portfolios) in timings.items()
    ]


class Blur:
    """A Gaussian blur, which is its own transpose. It counts its products."""

    def __init__(self) -> None:
        self.products = 0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        self.products += 1
        return ndimage.gaussian_filter(x.reshape(SIDE, SIDE), BLUR_WIDTH, mode="constant").ravel()


def face(rng: np.random.Generator) -> np.ndarray:
    """The first face of `orl`, enlarged. No pixel is black."""
    picture = ndimage.zoom(datasets.load("orl").matrix[:, 0].reshape(64, 64).astype(float), SIDE / 64, order=1)
    return picture / picture.max()


def discs(rng: np.random.Generator) -> np.ndarray:
    """Twelve discs on a black ground, on which the bound x ≥ 0 is active."""
    picture, (X, Y) = np.zeros((SIDE, SIDE)), np.mgrid[:SIDE, :SIDE] / SIDE
    for x, y, radius, brightness in rng.uniform([0.1, 0.1, 0.02, 0.3], [0.9, 0.9, 0.15, 1], (12, 4)):
        picture[(X - x) ** 2 + (Y - y) ** 2 < radius**2] = brightness
    return picture


def blurred(draw: Callable[[np.random.Generator], np.ndarray]) -> np.ndarray:
    rng = np.random.default_rng(0)
    picture = draw(rng)
    return Blur()(picture) + NOISE * picture.mean() * rng.standard_normal(SIDE**2)


def deblurring_row(draw: Callable[[np.random.Generator], np.ndarray], l2: float) -> dict[str, object]:
    """The products with C or Cᵀ. Ours include the checks, and L-BFGS-B runs until it can gain nothing more."""
    d, ours, theirs = blurred(draw), Blur(), Blur()
    solve = partial(nqp.nnls, LinearOperator((SIDE**2, SIDE**2), ours, ours, dtype=float), d, l2=l2)
    solution, products = solve(), ours.products

    def distance(x: np.ndarray) -> float:
        return float(np.linalg.norm(x - solution.x) / np.linalg.norm(solution.x))

    def our_products_to(wanted: float) -> int:
        for rounds in count(1):
            ours.products = 0
            if distance(solve(max_iter=rounds).x) <= wanted:
                break
        return ours.products

    def objective_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        residual = theirs(x) - d
        return (residual @ residual + l2 * x @ x) / 2, theirs(residual) + l2 * x

    def their_run(**options: float) -> tuple[int, float]:
        theirs.products = 0
        arguments = {"method": "L-BFGS-B", "jac": True, "bounds": optimize.Bounds(0), "options": options}
        x = optimize.minimize(objective_and_gradient, np.zeros(SIDE**2), **arguments).x
        return theirs.products, distance(x)

    (to_its_end, end_distance), (by_default, default_distance) = their_run(ftol=0, gtol=0), their_run()
    return {
        "Picture": draw.__name__,
        "l2": l2,
        "Our products": products,
        "Our KKT residual": f"{solution.kkt_residual:.0e}",
        "L-BFGS-B's products": to_its_end,
        "Its distance from our x": f"{end_distance:.0e}",
        "Ours over its": f"{products / to_its_end:.2f}",
        "Its products at its default tolerances": by_default,
        "Its distance there": f"{default_distance:.0e}",
        "Our products to that distance": our_products_to(default_distance),
    }


def main() -> None:
    frontiers = [row for sectors in (0, SECTORS) for row in frontier_rows(sectors)]
    deblurrings = [deblurring_row(draw, l2) for draw in (face, discs) for l2 in (1e-2, 1e-3)]
    sections = {
        f"A frontier of {POINTS} points over {ASSETS} assets": pd.DataFrame(frontiers),
        f"A {SIDE}×{SIDE} deblurring with an operator": pd.DataFrame(deblurrings),
    }
    report(Path("results/peers/applied-qp.md"), sections)


if __name__ == "__main__":
    main()
