"""How a run ended."""

from enum import StrEnum


class Status(StrEnum):
    """How a run ended. Each member compares equal to its name, and its `message` says what happened and what to try.

    Attributes
    ----------
    converged : Status
        The measure of optimality is under `tol`.
    max_iterations : Status
        The limit on iterations or epochs came first.
    max_seconds : Status
        The limit on time came first.
    max_passes : Status
        The passes over the data that a study allows were spent first.
    stalled : Status
        The solver stopped moving at a point that is not optimal to `tol`.
    diverged : Status
        The iterates blew up. The result is the last finite one.
    unbounded : Status
        The objective of a QP falls without limit along a feasible ray.
    interrupted : Status
        A callback or Ctrl-C stopped the run. The result is the best iterate so far.

    Examples
    --------
    >>> from replication import nqp
    >>> status = nqp.solve([[2, 1], [1, 2]], [-1, 1]).status
    >>> status == "converged", status.message
    (True, 'The optimality measure is under tol.')
    """

    converged = "converged"
    max_iterations = "max_iterations"
    max_seconds = "max_seconds"
    max_passes = "max_passes"
    stalled = "stalled"
    diverged = "diverged"
    unbounded = "unbounded"
    interrupted = "interrupted"

    @property
    def message(self) -> str:
        """What happened, and what to try."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.converged: "The optimality measure is under tol.",
    Status.max_iterations: "The iteration limit came before convergence. Raise it, or continue from this result.",
    Status.max_seconds: "The time limit came before convergence. Raise it, or continue from this result.",
    Status.max_passes: "The passes over the data that a study allows were spent before convergence.",
    Status.stalled: "The solver stopped moving at a point that is not optimal to tol. A multiplicative update "
    "cannot leave zero, and rounding limits every solver: use a positive start, solver='auto' or a larger tol.",
    Status.diverged: "The iterates blew up; the result is the last finite one. Use a smaller step.",
    Status.unbounded: "The objective falls without limit along a feasible ray. Check the sign of b, or set upper.",
    Status.interrupted: "The run was stopped on request; the result is the best iterate so far.",
}
