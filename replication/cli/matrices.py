"""The commands that work on one problem from files."""

import json
import sys
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option, Typer

from replication import datasets
from replication.cli import options, warnings
from replication.core import checks
from replication.core.errors import InputError
from replication.datasets import qp_constraints, qp_files

data = Typer(no_args_is_help=True, help="The named data sets.", rich_markup_mode=None)


@data.command("list")
def list_data() -> None:
    """List the named data sets, with their terms of use."""
    for name, entry in datasets.catalogue.CATALOGUE.items():
        print(f"{name:<20}{entry.description}")
        print(f"{'':<20}Terms: {entry.terms}.")


@data.command()
def fetch(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Names that `replicate data list` prints.")],
) -> None:
    """Download data sets into the cache."""
    for name in names:
        found = datasets.load(checks.choice("name", name, datasets.NAMES))
        print(f"{found.title}. Credit: {found.credit}. Terms: {found.terms}.")


def read(source: str, role: str = "each column is a sample", **reading: object) -> datasets.Dataset:
    """Load a matrix, and say how it was read."""
    found = datasets.load(source, **reading)
    print(found.summary(source, role), file=sys.stderr)
    return found


@options.reads_files
def solve(
    a_file: Annotated[str, Argument(metavar="A_FILE", help="The matrix A, which is square unless --nnls is given.")],
    b_file: Annotated[str, Argument(metavar="B_FILE", help="The vector b. Its rows are matched to A's by any labels.")],
    nnls: Annotated[bool, Option("--nnls", help="Minimise |Ax - b| instead; b may have many columns.")] = False,
    solver: Annotated[
        str,
        Option(
            metavar="NAME|module:Class",
            help="auto, mu, mu-nonneg, gd, pgd, eg or your own. Settings may follow: pgd:step=0.1.",
        ),
    ] = "auto",
    lower: Annotated[str | None, Option(metavar="X|FILE", help="The lower bound: 0 unless given, or -inf.")] = None,
    upper: Annotated[str | None, Option(metavar="X|FILE", help="The upper bound: none unless given.")] = None,
    equality: Annotated[
        tuple[str, str] | None, Option(metavar="B C", help="Add Bx = c. With 1 1, the entries of x sum to one.")
    ] = None,
    max_iter: Annotated[int, Option(help="Stop after this many iterations.")] = 10_000,
    max_seconds: options.MaxSeconds = None,
    tol: Annotated[float, Option(help="Stop when the KKT residual is under this.")] = 1e-9,
    as_json: options.Json = False,
    inequality: Annotated[tuple[str, str] | None, Option(metavar="G H", help="Add Gx <= h.")] = None,
    l2: Annotated[float, Option(min=0, help="With --nnls, add a ridge of l2 |x|^2 / 2.")] = 0.0,
    *,
    reading: options.Reading,
) -> None:
    """Minimise x'Ax/2 + b'x over lower <= x <= upper, and print x. A sparse file stays sparse.

    Each bound, B, c, G and h is a number, numbers between commas, or a file. qp.npz:lower takes one array of several.
    """
    import pandas as pd

    from replication import nqp
    from replication.experiments.runs import loading
    from replication.nqp.api import SOLVERS, Solution
    from replication.nqp.least_squares import LeastSquaresSolution
    from replication.reports import tables

    if nnls and solver != "auto":
        raise InputError("--nnls has its own solver. Leave --solver out.")
    if nnls and inequality:
        raise InputError("--nnls takes no inequalities. Give A'A and -A'b without --nnls, or leave --inequality out.")
    if l2 and not nnls:
        raise InputError("--l2 is an option of --nnls. For a QP, add it to the diagonal of A.")
    A, b = qp_files.load(a_file, b_file, reading)
    print(A.summary(a_file, "each column is an unknown"), file=sys.stderr)
    print(b.summary(b_file, "the right-hand side"), file=sys.stderr)
    b = qp_files.as_columns(b, A)
    matrix, right = qp_files.aligned(A, b, square=not nnls)
    labels = A.column_labels if nnls else A.column_labels or A.row_labels or b.row_labels

    def load(role: str, file: str, variable: str | None) -> datasets.Dataset:
        return read(file, f"for {role}", **qp_files.for_constraints(reading, variable))

    given = {"lower": lower, "upper": upper} | dict(zip("Bc", equality or (), strict=False))
    given |= dict(zip("Gh", inequality or (), strict=False))
    found = qp_constraints.read({key: each for key, each in given.items() if each}, matrix.shape[1], labels, load)
    constraints = qp_constraints.as_arguments(found)

    answer: Solution | LeastSquaresSolution
    if nnls:
        if equality and not all((np.asarray(each) == 1).all() for each in constraints.pop("equality")):
            raise InputError("The only equality that --nnls takes is a sum of one. Give --equality 1 1.")
        answer = nqp.nnls(matrix, right, max_iter, max_seconds, tol, sum_to_one=bool(equality), l2=l2, **constraints)
        measure, value = "residual_norm", answer.residual_norm
    else:
        method = loading.solver(solver, SOLVERS)
        answer = nqp.solve(matrix, right, method, max_iter=max_iter, max_seconds=max_seconds, tol=tol, **constraints)
        measure, value = "objective", answer.objective
    multipliers = {}
    if isinstance(answer, Solution):
        asked = (
            ("multipliers", equality, answer.multiplier),
            ("inequality_multipliers", inequality, answer.inequality_multiplier),
        )
        multipliers = {name: np.atleast_1d(values).tolist() for name, is_given, values in asked if is_given}

    if as_json:
        summary = {"x": answer.x.tolist(), "labels": labels, measure: np.asarray(value).tolist()}
        ending = {"kkt_residual": answer.kkt_residual, "status": answer.status, "message": answer.message}
        ending |= {"method": answer.method, "warnings": warnings.printed}
        print(json.dumps(summary | multipliers | ending))
    else:
        table = pd.DataFrame(answer.x, columns=["x"] if answer.x.ndim == 1 else b.column_labels)
        print(tables.csv(tables.labelled(table, labels, "unknown"), digits=17), end="")
        scores = f"{measure} = {np.max(value):.12g}; KKT residual {answer.kkt_residual:.2g}."
        for name, values in multipliers.items():
            scores += f" {name.replace('_', ' ').capitalize()}: {', '.join(f'{each:.12g}' for each in values)}."
        print(f"{answer.status}: {answer.message} {scores}", file=sys.stderr)
    raise Exit(int(answer.status in ("unbounded", "diverged")))
