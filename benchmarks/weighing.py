"""`python -m benchmarks.weighing`: what each method behind `nqp.solve` and `nqp.nnls` buys.

Each is taken out in turn, on every problem on which it ran. The problems are synthetic: those of the two QP races, and
the kinds that the tests found hard. Name some methods on the command line to weigh only those.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from benchmarks import applied_qp, least_squares
from benchmarks.counting import counted
from benchmarks.timing import report
from replication import nqp
from replication.core.driver import Halt
from replication.datasets import qp_problems
from replication.experiments.runs.stopwatch import take_turns, timed
from replication.nqp import api
from replication.nqp.least_squares import dense
from replication.nqp.problem import Problem
from replication.nqp.region import Region
from replication.nqp.solvers import active_set, block_pivoting, several_equalities
from replication.nqp.solvers.large import moves, multigrid, rounds
from replication.nqp.solvers.large.rounds import Rounds

Call = Callable[[], Any]
Replacements = list[tuple[object, str, object]]
MOST_WORK = 4e9  # A sparse run is given up after this much, in the units of `Rounds.work_of_product`.


def from_family(family: str, size: int, rng: np.random.Generator) -> Call:
    A, b, constraints = qp_problems.program(family, size, rng)
    return partial(nqp.solve, A, b, **constraints)


def svm_with_bias(rng: np.random.Generator) -> Call:
    A, b = qp_problems.FAMILIES["svm"](1000, rng)
    return partial(nqp.solve, A, b, upper=10, equality=(np.sign(A[0]), 0))


def singular(rng: np.random.Generator) -> Call:
    """A has half the full rank, and x sums to one."""
    C = rng.standard_normal((100, 200))
    return partial(nqp.solve, C.T @ C, -C.T @ rng.standard_normal(100), equality=(np.ones(200), 1))


def assignment(rng: np.random.Generator) -> Call:
    """A degenerate linear program: twelve jobs for twelve workers."""
    sums = np.vstack([np.kron(np.eye(12), np.ones(12)), np.kron(np.ones(12), np.eye(12))])
    return partial(nqp.solve, np.zeros((144, 144)), rng.integers(0, 9, 144), equality=(sums, np.ones(24)))


def portfolio(rng: np.random.Generator) -> Call:
    covariance, G, limits = applied_qp.market(rng, applied_qp.SECTORS)
    constraints = {"equality": (np.ones(len(covariance)), 1), "inequality": (G, limits[5])}
    return partial(nqp.solve, covariance, np.zeros(len(covariance)), upper=applied_qp.LARGEST_HOLDING, **constraints)


def many_columns(name: str, rng: np.random.Generator) -> Call:
    C, D = least_squares.PROBLEMS[name](rng)
    return partial(nqp.nnls, C, D[:, :1000], sum_to_one=name == "shares")


def polynomial(rng: np.random.Generator) -> Call:
    """An exact fit by a C whose condition number is over 1e8."""
    C = np.vander(np.linspace(0, 1, 40), 13)
    return partial(nqp.nnls, C, C @ (1 + rng.random(13)))


def spikes(rng: np.random.Generator) -> Call:
    """The deconvolution of the race, as least squares without a ridge."""
    C = np.exp(-(np.subtract.outer(range(1000), range(1000)) ** 2) / 18)
    return partial(nqp.nnls, C, C @ (rng.random(1000) < 0.05) + 0.01 * rng.standard_normal(1000))


def over_a_hill(order: int, n: int, form: Callable[..., Any], rng: np.random.Generator) -> Call:
    """A loaded string (order 1) or beam (order 2) that rests on a parabola."""
    weights = np.diff(np.eye(order + 1), order, axis=0)[0]
    C = sparse.diags_array(list(weights), offsets=range(0, -order - 1, -1), shape=(n + order, n))
    hill = 0.5 - 4 * np.linspace(-1, 1, n) ** 2
    return partial(nqp.solve, form(C.T @ C), np.full(n, (2 / n) ** (2 * order)), lower=hill)


def beam_with_equalities(rng: np.random.Generator) -> Call:
    call = over_a_hill(2, 2000, sparse.csr_array, rng)
    B = rng.standard_normal((12, 2000))
    return partial(call, equality=(B, B @ call().x + 1))


PROBLEMS: dict[str, Callable[[np.random.Generator], Call]] = {
    "random 2000": partial(from_family, "random", 2000),
    "svm 2000": partial(from_family, "svm", 2000),
    "deconvolution 1000": partial(from_family, "deconvolution", 1000),
    "random 30": partial(from_family, "random", 30),
    "svm with a bias": svm_with_bias,
    "singular": singular,
    "assignment": assignment,
    "portfolio": portfolio,
    **{f"nnls {name}": partial(many_columns, name) for name in least_squares.PROBLEMS},
    "nnls polynomial": polynomial,
    "nnls spikes": spikes,
    "obstacle 300×300": partial(from_family, "obstacle", 90_000),
    "deblurring 150×150": partial(from_family, "deblurring", 22_500),
    "string 20,000": partial(over_a_hill, 1, 20_000, sparse.csr_array),
    "beam 2000": partial(over_a_hill, 2, 2000, sparse.csr_array),
    "beam 8000": partial(over_a_hill, 2, 8000, sparse.csr_array),
    "beam with equalities": beam_with_equalities,
    "beam as an operator": partial(over_a_hill, 2, 640, aslinearoperator),
}


def nothing(*given: object) -> Iterator[np.ndarray]:
    yield from ()


def as_under_several(self: object, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
    return several_equalities.descend(problem, x.copy())


def as_within_any_bounds(G: np.ndarray, B: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return block_pivoting.pivot_columns_within(G, B, Region.nonnegative(len(G)))


class Removal(NamedTuple):
    """`replacements` take a method out. It is weighed wherever it `ran`, or `only` on some of those problems."""

    ran: list[str]
    replacements: Replacements
    only: tuple[str, ...] = ()


REMOVALS = {
    "small pivoting": Removal(["small pivoting"], [(api, "solved_at_once", lambda *given: None)]),
    "coordinate descent": Removal(["coordinate descent"], [(block_pivoting, "SWEEPS", 0)]),
    "block pivoting": Removal(
        ["block pivoting"],
        [
            (block_pivoting, "pivot", lambda problem, factor, x, gradient: x),
            (several_equalities._ActiveSet, "pivot", lambda self, x: x.copy()),
        ],
    ),
    "active set": Removal(
        ["active set"], [(active_set, "descend", nothing), (several_equalities._ActiveSet, "iterates", nothing)]
    ),
    "compiled steps under one equality": Removal(
        ["active set"], [(nqp.Exact, "iterates", as_under_several)], only=("svm with a bias", "singular")
    ),
    "batched pivoting": Removal(["batched pivoting"], [(dense, "MIN_BATCHED", np.inf)]),
    "batched pivoting for x ≥ 0": Removal(
        ["batched pivoting"], [(block_pivoting, "pivot_columns", as_within_any_bounds)], only=("nnls unmixing",)
    ),
    "Lawson-Hanson": Removal(["Lawson-Hanson"], [(dense, "MAX_CONDITION", np.inf)]),
    "a first answer from CᵀC": Removal(["Lawson-Hanson", "block pivoting"], [(dense, "LARGE", np.inf)]),
    "projected gradient": Removal(
        ["projected gradient"],
        [(moves, "gradient_steps", lambda model, count, step: (moves.Move(0 * model.g, 0 * model.g), step))],
    ),
    "conjugate gradients": Removal(
        ["conjugate gradients"], [(moves, "face_steps", lambda model, start, *given: moves.FaceStep(start, 0, False))]
    ),
    "multigrid": Removal(["multigrid"], [(multigrid, "suits", lambda *given: False)]),
    "interior point": Removal(["interior point"], [(Rounds, "_interior_point", nothing)]),
    "dense last resort": Removal(["dense last resort"], [(rounds, "LARGEST_DENSE", 0)]),
}


def run_without(replacements: Replacements, call: Call) -> Any:
    def model(self: Rounds, x: np.ndarray, real: Any = Rounds._model) -> Any:
        if self.products * self.work_of_product > MOST_WORK:
            raise Halt(nqp.Status.max_iterations)
        return real(self, x)

    with ExitStack() as stack:
        for replacement in [*replacements, (Rounds, "_model", model)]:
            stack.enter_context(patch.object(*replacement))
        return call()


def described(solution: Any, work: object) -> str:
    """The status, the accuracy and the work. For least squares the KKT residual proves little, so the fit is added."""
    fit = f", fit {np.max(solution.residual_norm):.3g}" if hasattr(solution, "residual_norm") else ""
    return f"{solution.status} at {solution.kkt_residual:.0e}{fit}; {work}".removesuffix("; ")


def time_ratio(replacements: Replacements, call: Call) -> float:
    """The time without a method over the time with it. The replacing itself is not timed."""

    def clocked(replaced: Replacements) -> tuple[float, Any]:
        return run_without(replaced, partial(timed, call))

    seconds = take_turns({"with": partial(clocked, []), "without": partial(clocked, replacements)})
    return seconds["without"][0] / seconds["with"][0]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(REMOVALS):
        sys.exit(f"There is no method {unknown.pop()!r}. Choose from: {'; '.join(REMOVALS)}.")
    rows: dict[str, list[dict[str, str]]] = {name: [] for name in names or REMOVALS}
    for problem, build in PROBLEMS.items():
        call = build(np.random.default_rng(0))
        call()  # This loads the kernels.
        whole, whole_work = counted(call)
        for name in rows:
            ran, replacements, only = REMOVALS[name]
            if not set(ran) <= set(whole.method.split(", ")) or (only and problem not in only):
                continue
            lesser, work = counted(partial(run_without, replacements, call))
            row = {"Problem": problem, "With it": described(whole, whole_work), "Without": described(lesser, work)}
            row["Time without over with"] = f"{time_ratio(replacements, call):.2f}" if lesser.converged else ""
            rows[name].append(row)
    report(Path("results/peers/weighing.md"), {name: pd.DataFrame(table) for name, table in rows.items() if table})


if __name__ == "__main__":
    main(sys.argv[1:])
