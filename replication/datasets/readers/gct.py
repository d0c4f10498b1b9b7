"""The Broad Institute's GCT files: tables of expression whose second line declares their size and annotations.

Cells are split by tabs alone, and numbers have decimal points.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers import tables, text
from replication.datasets.readers.options import Options


def read(path: Path, options: Options) -> Dataset:
    text.check_size(path, tables.BYTES_PER_BYTE)
    version, sizes, header, *_ = *islice(text.lines(path, options.encoding), 3), "", "", ""
    counts = [int(each) for each in sizes.split() if each.isdecimal()]
    if not version.lstrip('"').startswith("#1.") or len(counts) not in (2, 4):
        raise InputError(f"{path} does not begin with #1.2 or #1.3 and a line of sizes. Name a plain table .tsv.")
    M, N, extra_columns, extra_rows = (*counts, 1, 0)[:4]  # Version 1.2 has one annotation, the description.

    def rows() -> Iterator[tuple[str, str]]:
        """The name and the values of each line. Lines that are no part of the table are empty."""
        for number, line in enumerate(text.lines(path, options.encoding), 1):
            name, *others = line.rstrip("\r\n").split("\t", 1 + extra_columns)
            is_in_table = others and line.strip() and (number == 3 or number > 3 + extra_rows)
            yield (name, others[-1]) if is_in_table else ("", "")

    def lines() -> Iterator[str]:
        return (f"{_quoted(name)}\t{values}\n" if name or values else "\n" for name, values in rows())

    has_commas = ["," in values for name, values in rows() if name or values][1:]
    annotations = [cell.strip(' "') for cell in header.rstrip().split("\t")[1:]]
    if (shape := (len(has_commas), len(annotations) - extra_columns)) != (M, N):
        raise InputError(
            f"{path} declares {M}×{N} values, and holds {shape[0]}×{shape[1]}. Copy it again, or mend line 2."
        )
    decimal = options.decimal or (None if any(has_commas) else ".")  # A spreadsheet may have saved it with commas.
    data = tables.from_lines(path, lines, replace(options, header=True, index=True, decimal=decimal), "\t")
    left_out = tuple(name for name in options.drop if name.casefold() in map(str.casefold, annotations[:extra_columns]))
    return replace(data, dropped=(*data.dropped, *left_out))


def _quoted(name: str) -> str:
    """A name as the reader of tables takes it. A quote within it is a letter like any other."""
    if '"' not in name or (len(name) > 1 and name[0] == name[-1] == '"'):
        return name
    return '"' + name.replace('"', '""') + '"'
