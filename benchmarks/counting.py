"""The work of the QP solvers, in counts that do not depend on the machine's speed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeVar
from unittest.mock import patch

from replication.kernels import active_set as steps
from replication.kernels import cholesky
from replication.nqp.solvers import active_set, block_pivoting, several_equalities
from replication.nqp.solvers.large.band import Band
from replication.nqp.solvers.large.rounds import Rounds

Answer = TypeVar("Answer")


@dataclass
class Work:
    factors: int = 0
    """Cholesky factors that were made or updated for a new free set, dense or as a band."""
    rows: int = 0
    """The rows that were computed for the dense ones."""
    single_steps: int = 0
    """Variables that an active-set method on A has freed or fixed, one at a time."""
    batched_factors: int = 0
    """Small factors that were made side by side."""
    preconditioners: int = 0
    """One is set up for each free set on which conjugate gradients run. That is costly for multigrid."""
    products: int = 0
    """Products with a sparse A or an operator, without those that score an iterate."""

    def of_dense_methods(self) -> dict[str, str]:
        return {"Factors": str(self.factors), "Their rows": str(self.rows), "Single steps": str(self.single_steps)}

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in vars(self).items() if count)


def counted(call: Callable[[], Answer]) -> tuple[Answer, Work]:
    """Make the call with counters around the costly operations. It is slower for that, so do not time it."""
    work = Work()

    def counting(function: Callable[..., Any], name: str, amount: Callable[..., int] = lambda *given: 1) -> Any:
        def wrapped(*given: Any, **named: Any) -> Any:
            setattr(work, name, getattr(work, name) + amount(*given))
            return function(*given, **named)

        return wrapped

    def new_rows(A: Any, index: Any, scale: Any, shift: float, least: float, L: Any, first: int) -> int:
        return 0 if shift else len(index) - first  # Only the check of convexity has a shift.

    def descend_by_steps(*given: Any) -> tuple[int, int, float]:
        """The compiled method does not count, so it is asked for one step at a time."""
        *fixed, count, barred, multiplier, most, ray = given
        for _ in range(most):
            before = count
            state, count, multiplier = steps.descend(*fixed, count, barred, multiplier, 1, ray)
            freed = int(state == steps.WORKING)
            work.single_steps += freed + (before + freed - count)
            if state != steps.WORKING:
                break
        return state, count, multiplier

    # A kernel that has yet to be compiled must find the real kernels, so their callers are given a copy of the module.
    admit = counting(steps.admit, "single_steps")
    counted_steps = SimpleNamespace(**vars(steps) | {"descend": descend_by_steps, "admit": admit})
    solve_on_free = counting(block_pivoting.solve_on_free, "batched_factors", lambda G, B, free: B.shape[1])
    replacements = [
        (cholesky.Factor, "set_members", counting(cholesky.Factor.set_members, "factors")),
        (cholesky, "extend", counting(cholesky.extend, "rows", new_rows)),
        (active_set, "active_set", counted_steps),
        (several_equalities, "steps", counted_steps),
        (several_equalities, "drop", counting(several_equalities.drop, "single_steps")),
        (block_pivoting, "solve_on_free", solve_on_free),
        (Band, "inverse", counting(Band.inverse, "factors")),
        (Rounds, "_preconditioner", counting(Rounds._preconditioner, "preconditioners")),
        (Rounds, "times_A", counting(Rounds.times_A, "products")),
    ]
    with ExitStack() as stack:
        for replacement in replacements:
            stack.enter_context(patch.object(*replacement))
        return call(), work
