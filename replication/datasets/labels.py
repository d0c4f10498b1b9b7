"""The class of each sample, from a file as people save it."""

import csv
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers import text

_HEADER = re.compile(r"(.*[ _.-])?(class(es)?|labels?|groups?|category|cluster|target|topic|type)", re.IGNORECASE)
_NO_CLASS = ("", "na", "n/a", "#n/a", "<na>", "nan", "?")


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_classes(path: str | os.PathLike[str], data: Dataset, *, encoding: str = "utf-8-sig") -> np.ndarray:
    """Read the class of each sample from a file.

    Each line of the file holds a class, or a sample's name and its class, and there may be a header. Names are matched
    to the column labels of `data`, in any order. Without names or labels, the lines are in the order of the columns.
    A .npy file holds the classes alone.

    Parameters
    ----------
    path : str or path-like
        The file of classes.
    data : Dataset
        The data whose N columns are the samples.
    encoding : str, default "utf-8-sig"
        The encoding of a text file.

    Returns
    -------
    ndarray of shape (N,)
        The class of each column, as whole numbers if all are such, and otherwise as text.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from replication import datasets
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "classes.txt")
    ...     with path.open("w") as file:
    ...         print("wet,dry,wet", file=file)
    ...     classes = datasets.labels.read_classes(path, datasets.planted(rows=2, columns=3, rank=1))
    >>> classes.tolist()
    ['wet', 'dry', 'wet']
    """
    path, count = Path(path), data.matrix.shape[1]
    rows = _rows(path, data, encoding)
    if len(rows) == 1 and len(rows[0].cells) == count:  # All the classes are on one line.
        rows = [Row(rows[0].line, [cell]) for cell in rows[0].cells]
    width = len(rows[-1].cells)
    if len(rows[0].cells) == width - 1 and len(rows) == count + 1:  # R writes no header above the row names.
        rows[0] = Row(rows[0].line, ["", *rows[0].cells])
    if width == 3 and _numbering(rows[1:]) is not None:  # pandas and R write row numbers before the names.
        rows, width = [Row(row.line, row.cells[1:]) for row in rows], 2
    for row in rows:
        if len(row.cells) != width or width > 2:
            raise InputError(
                f"{path}, line {row.line}, has {len(row.cells)} cell{'' if len(row.cells) == 1 else 's'}. Give every "
                "line a class alone, or give every line a sample's name and its class."
            )
    rows = _in_order(path, rows, data) if width == 1 else _by_name(path, rows, data)
    for row in rows:
        if row.cells[-1].lower() in _NO_CLASS:
            raise InputError(f"{path}, line {row.line}, has no class. Give it one, or take the sample out of the data.")
    return _as_array([row.cells[-1] for row in rows])


def _text(path: Path, encoding: str) -> str:
    try:
        if path.suffix.lower() == ".npy":
            return "\n".join(np.load(path).ravel().astype(str))
        text.check_size(path, 100)
        return "".join(text.lines(path, encoding)).replace("\0", "")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"The classes in {path} cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not an array of numbers or text. Write one class on each line.") from error


def _rows(path: Path, data: Dataset, encoding: str) -> list[Row]:
    """The cells of each line that is neither empty nor a comment."""
    lines = {number: line for number, line in enumerate(_text(path, encoding).splitlines(), 1) if line.strip(" \t,;")}
    lines = {number: line for number, line in lines.items() if not line.startswith(("# ", "sep="))}
    if not lines:
        raise InputError(f"{path} holds no classes. Write one on each line.")
    separator = _separator(list(lines.values()), data)
    try:
        cells = [
            next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)) for line in lines.values()
        ]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read ({error}). Write one class on each line.") from error
    rows = [Row(number, [cell.strip() for cell in each]) for number, each in zip(lines, cells, strict=True)]
    while all(len(row.cells) > 1 and not row.cells[-1] for row in rows):  # Each line ends with a separator.
        rows = [Row(row.line, row.cells[:-1]) for row in rows]
    return rows


def _separator(lines: list[str], data: Dataset) -> str:
    """The mark between the cells. A space is one only after a name, since "B cell" is a single class."""
    body = [re.sub('"[^"]*"', '""', line) for line in lines[1:] or lines]
    for mark in "\t;,":
        if 2 * sum(mark in line for line in body) > len(body):
            return mark
    first_words = [line.split()[0].strip('"') for line in lines[1:] or lines]
    are_names = len(set(first_words)) == len(body) or not set(first_words).isdisjoint(data.column_labels or ())
    is_quoted = all(line.lstrip().startswith('""') for line in body)
    return " " if is_quoted or (are_names and all(" " in line.strip() for line in body)) else "\t"


def _in_order(path: Path, rows: list[Row], data: Dataset) -> list[Row]:
    """The rows without their header, if there is one for each column."""
    count, first = data.matrix.shape[1], rows[0].cells[-1]
    occurs_once = all(row.cells[-1] != first for row in rows[1:])
    one_too_many = len(rows) == count + 1
    has_no_name = len(rows[0].cells) == 2 and not rows[0].cells[0]
    if has_no_name or (occurs_once and (one_too_many or _HEADER.fullmatch(first))):
        rows = rows[1:]
    if len(rows) != count:
        remedy = "Give one class for each column."
        if len(rows) == data.matrix.shape[0]:
            remedy = "There is one for each row: if the rows are the samples, transpose the data."
        elif one_too_many:
            remedy = f"If line {rows[0].line} is a header, delete it. {remedy}"
        raise InputError(f"{path} holds {len(rows)} classes, but {data.name} has {count} columns. {remedy}")
    return rows


def _by_name(path: Path, rows: list[Row], data: Dataset) -> list[Row]:
    """The row of each column. Lines for samples that are not in the data, such as a header, are left out."""
    labels = data.column_labels or ()
    if labels and set(labels) <= {row.cells[1] for row in rows} - {row.cells[0] for row in rows}:
        rows = [Row(row.line, row.cells[::-1]) for row in rows]  # The class comes before the name.
    names = {row.cells[0] for row in rows}
    if labels and set(labels) <= names:
        return _matched(path, rows, labels)
    # Names that only count the samples are positions, unless the columns are labelled by numbers themselves.
    body = rows[1:] if len(rows) == data.matrix.shape[1] + 1 or not rows[0].cells[0].isdecimal() else rows
    numbers = _numbering(body)
    if numbers is not None and len(body) >= data.matrix.shape[1] == len(numbers) and names.isdisjoint(labels):
        return [body[position] for position in np.argsort(numbers)]
    if not labels:
        return _in_order(path, rows, data)
    absent = [label for label in labels if label not in names]
    remedy = "Use the same names in both files, or give the classes alone, in the order of the columns."
    if data.row_labels and set(data.row_labels) <= names:
        remedy = "It names the rows: if the rows are the samples, transpose the data."
    raise InputError(
        f"{path} has no line for {len(absent)} of the columns of {data.name}, such as {absent[0]!r}. {remedy}"
    )


def _matched(path: Path, rows: list[Row], labels: tuple[str, ...]) -> list[Row]:
    if tuple(row.cells[0] for row in rows[-len(labels) :]) == labels and len(set(labels)) < len(labels):
        return rows[-len(labels) :]  # Labels that repeat can be matched only in their order.
    by_name: dict[str, Row] = {}
    for row in rows:
        earlier = by_name.setdefault(row.cells[0], row)
        if earlier.cells != row.cells:
            raise InputError(
                f"{path}, lines {earlier.line} and {row.line}, give {row.cells[0]!r} two classes. Keep one."
            )
    return [by_name[label] for label in labels]


def _numbering(rows: list[Row]) -> list[int] | None:
    """The first cells as numbers, if they count the rows in some order from 0, 1 or 2."""
    if not rows or not all(re.fullmatch("[0-9]{1,18}", row.cells[0]) for row in rows):
        return None
    numbers = [int(row.cells[0]) for row in rows]
    first = min(numbers)
    return numbers if first <= 2 and sorted(numbers) == list(range(first, first + len(rows))) else None


def _as_array(classes: list[str]) -> np.ndarray:
    """Whole numbers are one class however they are written, as "1" and "1.0e+00" are."""
    try:
        numbers = np.array(classes, float)
    except ValueError:
        return np.array(classes)
    are_whole = (numbers == numbers.round()).all() and (np.abs(numbers) < 2**53).all()
    return numbers.astype(int) if are_whole else np.array(classes)
