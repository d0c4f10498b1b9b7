"""The names of rows and columns: those that are kept in files beside a matrix, and those that the user drops."""

import csv
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import warn
from replication.core.wording import listed
from replication.datasets.dataset import Dataset
from replication.datasets.readers import text
from replication.datasets.readers.options import Options

SIDES = ("row", "column")
# What people call a list of names. The side is the usual one; the length of a list may show that it is the other.
WORDS = (
    r"(row|feature|gene|term|word|vocab|vocabulary)s?([._-]?(name|label|id)s?)?",
    r"(col|column|barcode|cell|doc|document|sample)s?([._-]?(name|label|id)s?)?",
)
# What the first line of a list may be, if it is a header. R calls a vector x, and pandas calls it 0.
_HEADING = re.compile("|".join((*WORDS, "names?|labels?|ids?|symbols?|tokens?|x|v1|0")), re.IGNORECASE)


def examples(labels: Sequence[object], most: int = 3) -> str:
    shown = labels if len(labels) <= most else (*labels[: most - 1], ..., labels[-1])
    return ", ".join("…" if each is ... else repr(each) for each in shown)


def choose(lengths: dict[str, int], shape: tuple[int, ...], side: int) -> list[str]:
    """The lists that could name the rows (side 0) or the columns. Among several, their own names may decide."""
    other_side = ("col", "row")[side]
    fitting = [name for name, length in lengths.items() if length == shape[side]]
    fitting = [name for name in fitting if not re.search(rf"(^|[._-]){other_side}(s|umn|[._-]?name)", name.lower())]
    if shape[0] == shape[1]:
        return [name for name in fitting if re.search(rf"{WORDS[side]}(\.\w+)*$", name, re.IGNORECASE)]
    for ending in ("names?", "|".join(WORDS)):
        if likely := [name for name in fitting if re.search(f"({ending})$", name, re.IGNORECASE)]:
            return likely
    return fitting


def named(data: Dataset, side: int, labels: Sequence[str], origin: str) -> Dataset:
    if len(labels) != (count := data.matrix.shape[side]):
        raise InputError(
            f"{origin} holds {len(labels):,} names, but {data.name} has {count:,} {SIDES[side]}s. Give one for each."
        )
    notes = [note for note in data.notes if note != f"no {SIDES[side]} labels"]
    data = replace(data, notes=(*notes, f"{SIDES[side]} labels: {origin} ({examples(labels)})"))
    return replace(data, column_labels=tuple(labels)) if side else replace(data, row_labels=tuple(labels))


def from_files(data: Dataset, path: Path, options: Options, must_fit: bool = False) -> Dataset:
    """Label each side from the file that the user names, or else from the one file beside `path` that fits it."""
    given, found = (options.row_names, options.column_names), {}
    if not (data.row_labels or data.column_labels) and not all(given):
        for each in _files_beside(path):
            try:
                if not _holds_a_matrix(each, options.encoding):
                    found[each.name] = _read(each, options.encoding, data.matrix.shape)
            except (InputError, OSError, EOFError, ValueError) as error:
                if must_fit:
                    raise
                data = replace(data, notes=(*data.notes, f"took no names from {each.name} ({error})"))
    lengths = {name: len(labels) for name, labels in found.items()}
    for side, file in enumerate(given):
        fitting = choose(lengths, data.matrix.shape, side)
        if file and Path(file).is_file():
            data = named(data, side, _read(Path(file), options.encoding, [data.matrix.shape[side]]), str(file))
        elif not file and len(fitting) == 1:
            data = named(data, side, found[fitting[0]], fitting[0])
        elif not file and fitting:
            data = replace(data, notes=(*data.notes, undecided(fitting, side)))
    for name, length in lengths.items():
        if length not in data.matrix.shape:
            problem = f"{name} holds {length:,} names, which fit neither the rows nor the columns of {path.name}"
            if must_fit:
                raise InputError(f"{problem}. Use the files that were written together.")
            data = replace(data, notes=(*data.notes, problem))
    for name in filter(_is_10x_features, found):
        lines = (line.rstrip("\r\n").split("\t") for line in text.lines(path.with_name(name), options.encoding))
        data = with_feature_types(data, [cells[2] for cells in lines if len(cells) > 2], options)
    return data


def with_feature_types(data: Dataset, types: Sequence[str], options: Options) -> Dataset:
    """10x Genomics gives each row a type. Drop the types that `drop` names, and warn if several are left."""
    if len(types) != data.matrix.shape[0]:
        return data
    if found := find(options.drop, types):
        data = _without(data, 0, found)
    unwanted = {types[rows[0]] for rows in found.values()}
    if len(counts := Counter(kind for kind in types if kind not in unwanted).most_common()) > 1:
        warn(
            f"The rows of {data.name} are features of several types, whose counts are not comparable: "
            f"{listed(f'{count:,} of {kind}' for kind, count in counts)}. To keep only {counts[0][0]}, give "
            f"{' '.join(drop_option(kind) for kind, _ in counts[1:])}."
        )
    return data


def _is_10x_features(name: str) -> bool:
    return bool(re.search(r"(features|genes)\.tsv$", text.plain_name(Path(name)).name))


def undecided(fitting: list[str], side: int) -> str:
    return f"{' or '.join(fitting)} could name the {SIDES[side]}s, so choose one with --{SIDES[side]}-names"


def _files_beside(path: Path) -> list[Path]:
    """For news.mtx these are such as news.terms and news_docs.txt, or failing those terms.txt and docs.txt."""
    name = text.plain_name(path)
    prefix = re.sub(r"[._-]?(matrix|counts)$", "", name.stem)  # GEO has GSM1_matrix.mtx beside GSM1_genes.tsv.
    neighbours = [each for each in sorted(path.parent.iterdir()) if each != path and each.is_file()]
    for start in (f"({'|'.join(map(re.escape, (name.name, name.stem, prefix or name.stem)))})[._-]", ""):
        pattern = re.compile(rf"{start}({'|'.join(WORDS)})(\.txt|\.tsv|\.csv)?")
        if found := [each for each in neighbours if pattern.fullmatch(text.plain_name(each).name)]:
            return found
    return []


def _holds_a_matrix(path: Path, encoding: str) -> bool:
    """Whether a file such as features.csv is data rather than names. Its second line tells, being below any header.

    Two whole numbers may be a row number and an identifier.
    """
    line = "".join(islice(text.lines(path, encoding), 1, 2))
    cells = re.split(r"[,;\s]+", line.strip())
    are_numbers = all(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", cell, re.IGNORECASE) for cell in cells)
    return are_numbers and len(cells) > (2 if all(map(str.isdecimal, cells)) else 1)


def _read(path: Path, encoding: str, lengths: Sequence[int]) -> list[str]:
    """A name from each line: its first cell, or its second after a row number or the Ensembl id that 10x writes.

    "word" may be a header or a word. It is a header only if the list has none of the `lengths` until it is left out.
    """
    text.check_size(path, 20)
    lines = (line for line in text.lines(path, encoding) if line.strip())
    is_csv = text.plain_name(path).suffix == ".csv"
    rows = list(csv.reader(lines) if is_csv else (line.rstrip("\n").split("\t") for line in lines))
    has_empty_corner = len(rows) > 1 and len(rows[0]) > 1 and not rows[0][0]  # pandas and R write such a header.
    is_one_too_long = len(rows) not in lengths and len(rows) - 1 in lengths
    if has_empty_corner or (is_one_too_long and _HEADING.fullmatch(rows[0][0].strip(' "'))):
        rows = rows[1:]
    is_10x = _is_10x_features(path.name)
    takes_second = all(len(row) > 1 and (is_10x or row[0].isdecimal()) for row in rows)
    return [row[takes_second].strip() for row in rows]


def find(wanted: Sequence[str], labels: Sequence[str], count: int = 0) -> dict[str, list[int]]:
    """The positions of each name: as it is written, or in any letter case, or as a number from 1 to `count`."""
    found = {}
    for name in wanted:
        positions = [j for j, label in enumerate(labels) if label == name]
        positions = positions or [j for j, label in enumerate(labels) if label.casefold() == name.casefold()]
        if not positions and name.isdecimal() and 1 <= int(name) <= count:
            positions = [int(name) - 1]
        if not positions and "," in name:  # It may be a list, such as Start,End.
            parts = [part.strip() for part in name.split(",")]
            each = find(parts, labels, count)
            positions = [j for part in parts for j in each[part]] if set(each) == set(parts) else []
        if positions:
            found[name] = positions
    return found


def drop(data: Dataset, wanted: Sequence[str]) -> Dataset:
    """Leave out the columns of these names, or else the rows. A table has dropped its own before it is converted."""
    for side in (1, 0):
        labels, count = (data.row_labels, data.column_labels)[side], data.matrix.shape[side]
        found = find([name for name in wanted if name not in data.dropped], labels or (), count if side else 0)
        data = _without(data, side, found) if found else data
    return replace(data, notes=(*data.notes, f"dropped {examples(data.dropped, 12)}")) if data.dropped else data


def _without(data: Dataset, side: int, found: dict[str, list[int]]) -> Dataset:
    kept = np.delete(np.arange(data.matrix.shape[side]), [j for positions in found.values() for j in positions])
    if not len(kept):
        raise InputError(f"--drop leaves no {SIDES[side]} of {data.name}. Drop fewer.")
    if sparse.issparse(matrix := data.matrix):
        matrix = matrix.tocsr()
    else:
        checks.fits_in_memory(f"{data.name}, after --drop,", matrix.nbytes, "Save it without those.")
    data = replace(data, matrix=matrix[:, kept] if side else matrix[kept], dropped=(*data.dropped, *found))
    labels = (data.row_labels, data.column_labels)[side]
    labels = labels and tuple(labels[j] for j in kept)
    return replace(data, column_labels=labels) if side else replace(data, row_labels=labels)


def check_dropped(wanted: Sequence[str], *datasets: Dataset) -> None:
    """Refuse a name that none of the files had."""
    for name in wanted:
        if not any(name in data.dropped for data in datasets):
            data = datasets[0]
            columns = f"Its columns are {examples(data.column_labels or range(1, data.matrix.shape[1] + 1), 12)}"
            raise InputError(f"{data.name} has no column or row {name!r}. {columns}: give --drop one of them.")


def drop_option(name: str) -> str:
    return f"--drop {shlex.quote(name)}"
