"""What the readers of stored arrays share: choosing one array of a file, checking it, and finding its names."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers import names
from replication.datasets.readers.options import Options

MAX_SIDE = 1_000_000_000


class Variable(NamedTuple):
    """An array of numbers, or a list of texts, which is loaded only if it is needed."""

    shape: tuple[int, ...]
    load: Callable[[], Any]
    is_text: bool = False


def check_size(path: Path, shape: tuple[int, ...], size: float) -> None:
    """Refuse a declared shape, or a size in bytes, before anything so large is made."""
    if max(shape, default=0) > MAX_SIDE:
        raise InputError(f"{path} declares the shape {shape}. The limit is {MAX_SIDE:,} rows or columns.")
    what = f"{path}, of shape {shape}," if shape else f"The content of {path}"
    checks.fits_in_memory(what, size + 64 * sum(shape), "Check the file, or save the matrix alone as .npy.")


def take(path: Path, variables: dict[str, Variable], options: Options) -> Dataset:
    """One matrix of the file, labelled by the variables that the user names, or else by the texts that fit it."""
    name = _choose(path, {name: each.shape for name, each in variables.items() if not each.is_text}, options.variable)
    check_size(path, variables[name].shape, 0)
    data = as_dataset(path, variables[name].load(), f"took the variable {name!r}")
    lengths = {name: each.shape[0] for name, each in variables.items() if each.is_text}
    for side, given in enumerate((options.row_names, options.column_names)):
        fitting = [str(given)] if given else names.choose(lengths, data.matrix.shape, side)
        if len(fitting) > 1:
            data = replace(data, notes=(*data.notes, names.undecided(fitting, side)))
        elif fitting and fitting[0] in variables:
            labels = as_labels(np.ravel(variables[fitting[0]].load()).tolist())
            data = names.named(data, side, labels, f"the variable {fitting[0]!r}")
        elif given and not Path(given).is_file():
            raise InputError(f"{given} is neither a file nor a variable of {path}. It holds {', '.join(variables)}.")
    return data


def as_labels(values: Iterable[object]) -> list[str]:
    texts = (each.decode() if isinstance(each, bytes) else each for each in values)
    return [f"{each:.15g}" if isinstance(each, float) else str(each).strip() for each in texts]


def _choose(path: Path, shapes: dict[str, tuple[int, ...]], variable: str | None) -> str:
    """The variable asked for; otherwise the only matrix, or failing that the only vector or the only number."""
    if not shapes:
        raise InputError(f"{path} holds no array of numbers. Save the matrix itself.")
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    outside_structs = [name for name in matrices if "." not in name]
    longer_than_one = [name for name, shape in shapes.items() if math.prod(shape) > 1]
    candidates = [variable] if variable else outside_structs or matrices or longer_than_one or list(shapes)
    if len(candidates) != 1 or candidates[0] not in shapes:
        listing = ", ".join(f"{name} ({'×'.join(map(str, shape)) or 1})" for name, shape in shapes.items())
        example = (matrices or list(shapes))[0]
        absent = f"has no array {variable!r}. It " if variable else ""
        raise InputError(f"{path} {absent}holds {listing}. Name one, as in --variable {example}.")
    return candidates[0]


def as_dataset(path: Path, matrix: np.ndarray | sparse.sparray, *notes: str) -> Dataset:
    """Refuse an array that is not a matrix of real numbers. A vector becomes one column."""
    checks.working_dtype(str(path), matrix.dtype)
    if matrix.ndim not in (1, 2) or 0 in matrix.shape:
        raise InputError(f"{path} holds an array of shape {matrix.shape}. Save a matrix with some rows and columns.")
    if hasattr(matrix, "check_format"):  # A damaged index would make a product read outside the array.
        matrix.check_format(full_check=True)
    return Dataset(path.name, matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix, notes=notes)
