"""A solver is given only the problems that it has declared that it takes. Any other is refused by name."""

from replication.core.errors import InputError
from replication.core.solvers import traits
from replication.nmf.divergence import beta_of
from replication.nmf.problem import NMFSolver, Problem
from replication.nmf.term_sums import TermLoss


def check_accepted(solver: NMFSolver, problem: Problem) -> None:
    """Raise `InputError`, naming all that the solver would have to ignore."""
    declared = traits(solver)
    loss, is_weighted = f"loss={problem.loss_name!r}", problem.weights is not None
    is_term = isinstance(problem.loss, TermLoss)
    demands = [
        (not (is_term or takes_loss(solver, problem.beta)), f"take {loss}", "accepts_loss"),
        (is_term and not declared.accepts_terms, f"take {loss}", "accepts_terms"),
        *((not declared.accepts_terms, f"take the term {name}", "accepts_terms") for name in problem.terms.names),
        (is_weighted and not declared.accepts_weights, "take weights", "accepts_weights"),
        (problem.signed_W and not declared.accepts_signed_W, "take signed_W", "accepts_signed_W"),
        (
            problem.masked and not (is_weighted or declared.accepts_mask),
            "leave entries out with a mask",
            "accepts_mask",
        ),
        (any(problem.l1) and not declared.accepts_penalty, "take the penalty l1", "accepts_penalty"),
        (any(problem.l2) and not declared.accepts_penalty, "take the penalty l2", "accepts_penalty"),
        (problem.fixed_columns > 0 and not declared.accepts_fixed_W, "keep fixed_W", "accepts_fixed_W"),
        (problem.sum_to_one and not declared.accepts_sum_to_one, "keep sum_to_one", "accepts_sum_to_one"),
    ]
    unmet = [(what, attribute) for lacking, what, attribute in demands if lacking]
    if unmet:
        attributes = ", ".join(dict.fromkeys(f"`{attribute} = True`" for _, attribute in unmet))
        raise InputError(
            f"{type(solver).__name__} cannot {' or '.join(what for what, _ in unmet)}. Use solver='auto'"
            f"{'' if problem.sum_to_one else ' or ' + repr('mu')}, or a solver of your own that declares {attributes}."
        )
    if declared.check:
        declared.check(problem)


def accepts(solver: NMFSolver, problem: Problem) -> bool:
    try:
        check_accepted(solver, problem)
    except InputError:
        return False
    return True


def takes_loss(solver: NMFSolver, beta: float) -> bool:
    declared = declared_losses(solver)
    return declared is None or beta in declared


def declared_losses(solver: NMFSolver) -> list[float] | None:
    """The β of each loss that a solver takes, or None if it takes all."""
    declared = traits(solver).accepts_loss
    if isinstance(declared, bool):
        return None if declared else [2.0]
    return [beta_of(loss) for loss in ([declared] if isinstance(declared, str | int | float) else declared)]
