"""The bounds, equalities and inequalities of a QP as a command or a study file gives them: as numbers, or as files."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.datasets.dataset import Dataset, transposed
from replication.datasets.qp_files import Labels, rows_in_order

ROWS = {"equality": ("B", "c"), "inequality": ("G", "h")}
Load = Callable[[str, str, str | None], Dataset]
"""Reads a file, given the name of its role, its path and the array to take from it."""


def read(given: Mapping[str, object], n: int, labels: Labels, load: Load) -> dict[str, Dataset]:
    """Those given of `lower`, `upper`, `B`, `c`, `G` and `h`, in the order of the n unknowns and their `labels`.

    Each is a number, a list, numbers between commas, or a file with perhaps the name of an array: "qp.npz:lower". A
    bound, c or h comes back as one column. One number for B or G is the weight of every unknown.
    """
    if ("B" in given) != ("c" in given):
        raise InputError("The equalities Bx = c need both B and c. Give the other too.")
    found = {name: _dataset(name, value, load) for name, value in given.items()}
    for name in {"lower", "upper"} & set(found):
        found[name] = _column(found[name], labels, "A")
    for rows, limits in (pair for pair in ROWS.values() if pair[0] in found):
        found[limits] = _column(found[limits], (matrix := _rows(found[rows], n, labels)).row_labels, rows)
        found[rows] = matrix
    return found


def as_arguments(found: dict[str, Dataset]) -> dict[str, Any]:
    """What `read` found, as keyword arguments of `nqp.solve`."""
    vectors = {name: data.matrix[:, 0] for name, data in found.items() if name not in ("B", "G")}
    arguments = {name: each[0] if len(each) == 1 else each for name, each in vectors.items()}
    for argument, (rows, limits) in ROWS.items():
        if rows in found:
            arguments[argument] = found[rows].matrix, arguments.pop(limits)
    return arguments


def _rows(data: Dataset, n: int, labels: Labels) -> Dataset:
    if data.matrix.shape == (1, 1):
        data = Dataset(data.name, np.full((1, n), data.matrix[0, 0]))
    data = transposed(data) if data.matrix.shape == (n, 1) else data
    columns = checks.array(data.name, rows_in_order(transposed(data), labels), 2)
    return replace(data, matrix=np.ascontiguousarray(columns.T), column_labels=labels)


def _dataset(name: str, value: object, load: Load) -> Dataset:
    if isinstance(value, str):
        try:
            value = [float(each) for each in value.split(",")]
        except ValueError:
            named = re.fullmatch(r"(.+\.\w+):(\w+)", str(value))
            return load(name, *(named.group(1, 2) if named else (str(value), None)))
    if isinstance(value, bool | dict):
        raise InputError(f"{name} is {value!r}. Give a number, a list of numbers, or a file.")
    return Dataset(name, np.atleast_2d(checks.array(name, value, 0, 1, 2)).astype(float))


def _column(data: Dataset, labels: Labels, owner: str) -> Dataset:
    data = transposed(data) if data.matrix.shape[0] == 1 else data
    if data.matrix.shape[1] != 1:
        raise InputError(f"{data.name} has shape {data.matrix.shape}. Give one row or one column.")
    return Dataset(data.name, checks.array(data.name, rows_in_order(data, labels, owner), 2))
