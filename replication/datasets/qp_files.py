"""The matrix and the right-hand side of a QP or a least-squares problem, from two files whose labels are matched."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import warn
from replication.datasets import catalogue
from replication.datasets.dataset import Dataset, transposed
from replication.datasets.readers.names import examples

Labels = tuple[str, ...] | None


def load(A_source: str, b_source: str, options: dict[str, Any]) -> list[Dataset]:
    """A and b. `variable` and `sheet` may each name two, as "A,b" does. Names of rows and columns are those of A."""
    for_A = options | {"missing": None}
    for_b = for_A | {"row_names": None, "column_names": None}
    for key in ("variable", "sheet"):
        first, comma, second = str(options.get(key) or "").partition(",")
        for_A[key], for_b[key] = first or None, (second if comma or key == "variable" else first) or None
    return catalogue.load_together([A_source, b_source], [for_A, for_b])


def for_constraints(options: dict[str, Any], variable: str | None) -> dict[str, Any]:
    """The options with which a file of bounds or equalities is read, given those of A and b."""
    shared = {key: options[key] for key in ("header", "index", "decimal", "encoding") if key in options}
    return shared | {"variable": variable, "sheet": variable, "missing": None, "infinite": True}


def as_columns(b: Dataset, A: Dataset) -> Dataset:
    """A right-hand side that was saved as one row is turned into a column."""
    return transposed(b) if b.matrix.shape[0] == 1 < A.matrix.shape[0] else b


def aligned(A: Dataset, b: Dataset, square: bool) -> tuple[np.ndarray, np.ndarray]:
    """The two with their rows in one order, which is that of A's columns if A is `square`. A sparse A stays so."""
    matrix = rows_in_order(A, A.column_labels) if square else A.matrix
    right = rows_in_order(b, (A.column_labels or A.row_labels) if square else A.row_labels)
    right = checks.array(b.name, right, 2)
    return matrix, right[:, 0] if right.shape[1] == 1 else right


def rows_in_order(data: Dataset, wanted: Labels, owner: str = "A") -> np.ndarray:
    """The rows in the order of `wanted`, where both sides are labelled by the same names."""
    matrix = sparse.csr_array(data.matrix) if sparse.issparse(data.matrix) else checks.array(data.name, data.matrix, 2)
    labels = data.row_labels
    if not labels or not wanted or labels == wanted or len(labels) != len(wanted):
        return matrix
    if not set(labels) & set(wanted):
        if not (_are_row_numbers(labels) or _are_row_numbers(wanted)):
            warn(
                f"{data.name} has no row label in common with {owner}: {examples(labels)} against {examples(wanted)}. "
                "The rows were matched by position. Check that they are in one order, or spell the labels alike."
            )
        return matrix
    if set(labels) != set(wanted) or len(set(labels)) < len(labels):
        if all(label.isdigit() for label in (*labels, *wanted)) and {labels[0], wanted[0]} == {"0", "1"}:
            return matrix  # One side counts from 0, and the other from 1.
        raise InputError(f"The row labels of {data.name} match those of {owner} only in part, or repeat. Mend them.")
    print(f"Put the rows of {data.name} in the order of {owner}'s labels.", file=sys.stderr)
    position = {label: i for i, label in enumerate(labels)}
    return matrix[[position[label] for label in wanted]]


def _are_row_numbers(labels: tuple[str, ...]) -> bool:
    return any(labels == tuple(map(str, range(first, first + len(labels)))) for first in (0, 1))
