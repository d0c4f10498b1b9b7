"""The weight of each entry of V, from a file of weights or of uncertainties that is matched to V by its labels."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import warn
from replication.core.wording import counted
from replication.datasets import Dataset, readers
from replication.datasets.catalogue import split_source
from replication.datasets.dataset import transposed
from replication.datasets.readers.names import examples

SHARED_OPTIONS = ("header", "index", "decimal", "encoding", "drop", "transpose")
Labels = tuple[str, ...] | None


def weights(source: str, data: Dataset, reading: dict[str, Any], *, are_uncertainties: bool) -> Any:
    """An array of V's shape, in its order. An uncertainty σ gives the weight 1/σ², and a gap in V the weight 0.

    The file is read with those of V's options that are about its layout, unless others follow its path.
    """
    name, settings = split_source(source)
    if not Path(name).exists():
        raise InputError(f"There is no file {name} to take weights from. Check the path.")
    shared = {key: reading[key] for key in SHARED_OPTIONS if key in reading}
    found = readers.read(Path(name), **shared | {"missing": True, "infinite": True} | settings)
    role = "an uncertainty" if are_uncertainties else "a weight"
    print(found.summary(source, f"{role} for each entry"), file=sys.stderr)

    values, observed = _in_order_of(data, found), data.observed()
    if sparse.issparse(values) and not are_uncertainties and observed is None:
        return values  # These stay sparse, and `factorize` checks them.
    values = checks.array(found.name, values, 2).astype(float)
    with np.errstate(all="ignore"):
        result = values**-2 if are_uncertainties else values
    result = result if observed is None else np.where(observed, result, 0)
    is_wrong = ~(np.isfinite(result) & (values >= 0)) & (True if observed is None else observed)
    if is_wrong.any():
        i, j = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        first = "empty" if np.isnan(values[i, j]) else f"{values[i, j]:g}"
        raise InputError(
            f"{found.name} has {checks.entries(int(is_wrong.sum()), 'unusable')}. The first is {first}, for "
            f"{_named(data.row_labels, i, 'row')} and {_named(data.column_labels, j, 'column')} of {data.name}. Give "
            f"each observed entry {role} {'above 0' if are_uncertainties else 'of 0 or more'}."
        )
    return result


def _in_order_of(data: Dataset, found: Dataset) -> Any:
    if _shared_labels(data, transposed(found)) > _shared_labels(data, found):
        print(f"Transposed {found.name}, so that its labels meet those of {data.name}.", file=sys.stderr)
        found = transposed(found)
    rows = _positions("row", found, data)
    columns = _positions("column", transposed(found), transposed(data))
    matrix = sparse.csr_array(found.matrix) if sparse.issparse(found.matrix) else found.matrix
    return matrix[rows][:, columns]


def _shared_labels(data: Dataset, found: Dataset) -> int:
    sides = (data.row_labels, found.row_labels), (data.column_labels, found.column_labels)
    return sum(len(set(ours or ()) & set(theirs or ())) for ours, theirs in sides if not _only_count(ours))


def _positions(noun: str, found: Dataset, data: Dataset) -> np.ndarray:
    """For each row of the data, its row in the file. `noun` is what the user knows these rows as."""
    labels, wanted = found.row_labels or (), data.row_labels or ()
    count, needed = found.matrix.shape[0], data.matrix.shape[0]
    are_numbered_alike = count == needed and _only_count(labels) and _only_count(wanted)
    if labels != wanted and set(labels) & set(wanted) and not are_numbered_alike:
        return _by_label(noun, labels, wanted, found.name, data.name)
    if count != needed:
        raise InputError(
            f"{found.name} has {counted(count, noun)}, {data.name} has {needed}, and they share no {noun} label. Give "
            "both files the same layout."
        )
    if labels and wanted and labels != wanted and not (_only_count(labels) or _only_count(wanted)):
        warn(
            f"{found.name} has no {noun} label in common with {data.name}: {examples(labels)} against "
            f"{examples(wanted)}. The {noun}s were matched by position. Check that they are in one order, or spell "
            "the labels alike."
        )
    return np.arange(count)


def _by_label(noun: str, labels: tuple[str, ...], wanted: tuple[str, ...], name: str, owner: str) -> np.ndarray:
    """Lines that the data does not have are left out."""
    counts = Counter(labels)
    if absent := [label for label in wanted if not counts[label]]:
        raise InputError(
            f"{name} lacks {counted(len(absent), noun)} of {owner}: {examples(absent)}. Add what is missing, or spell "
            "the labels alike."
        )
    if repeated := [label for label, count in Counter(wanted).items() if max(count, counts[label]) > 1]:
        raise InputError(
            f"The {noun} label {repeated[0]!r} repeats, so {name} cannot be matched to {owner}. Make the labels "
            "unique, or give both files the same ones in the same order."
        )
    print(f"Matched the {noun}s of {name} to those of {owner} by their labels.", file=sys.stderr)
    position = {label: i for i, label in enumerate(labels)}
    return np.array([position[label] for label in wanted])


def _only_count(labels: Labels) -> bool:
    """Whether the labels are just the numbers from 0 or from 1."""
    return labels is None or any(labels == tuple(map(str, range(first, first + len(labels)))) for first in (0, 1))


def _named(labels: Labels, position: int | np.integer, noun: str) -> str:
    return f"{noun} {labels[position]!r}" if labels else f"{noun} {position + 1}"
