"""Columns of W that the user knows already, and wants to hold fixed."""

import os
from collections.abc import Callable
from pathlib import Path

from replication.core import checks
from replication.core.errors import InputError
from replication.datasets import catalogue, qp_files
from replication.datasets.dataset import Dataset

TRUTH = "truth"


def read(source: str, data: Dataset, find: Callable[[str], Path] = Path) -> Dataset:
    """The components for this data, with their rows in its order. `find` gives the path behind a file's name.

    `source` is a file with a column for each component, "FILE:ARRAY" for one array of several, or "truth" for the
    data set's own true components.
    """
    if source == TRUTH:
        if data.true_W is None:
            raise InputError(f"The true components of {data.name} are not known. Give a file that holds them.")
        return Dataset(f"the true components of {data.name}", data.true_W, credit=data.credit, synthetic=data.synthetic)
    file, _, variable = source.rpartition(":")
    if os.path.exists(source) or not (Path(file).suffix and variable.isidentifier()):
        file, variable = source, ""
    name = catalogue.split_source(file)[0]
    path = f"{find(name)}{file.removeprefix(name)}"
    found = catalogue.load_alone(path, nonnegative=True, variable=variable or None)
    if found.matrix.shape[0] != data.matrix.shape[0]:
        raise InputError(
            f"{file} has {found.matrix.shape[0]} rows, and {data.name} has {data.matrix.shape[0]}. Give it a row for "
            "each of the data's, and a column for each component."
        )
    matrix = checks.array(file, qp_files.rows_in_order(found, data.row_labels, data.name), 2)
    return Dataset(found.name, matrix, column_labels=found.column_labels)
