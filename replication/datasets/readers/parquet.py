"""Parquet files. Their columns have names and types, so only a first column of numbers needs judging."""

from dataclasses import replace
from pathlib import Path

from replication.core.errors import InputError, require
from replication.datasets.dataset import Dataset
from replication.datasets.readers.arrays import check_size
from replication.datasets.readers.options import Options
from replication.datasets.readers.tables.columns import Columns


def read(path: Path, options: Options) -> Dataset:
    with require("pyarrow.parquet", "formats").ParquetFile(path) as file:
        facts = file.metadata
        size = sum(facts.row_group(number).total_byte_size for number in range(facts.num_row_groups))
        check_size(path, (facts.num_rows, facts.num_columns), size + 24 * facts.num_rows * facts.num_columns)
        frame = file.read().to_pandas()
    if frame.empty:
        raise InputError(f"{path} holds an empty table. Save one with some rows and columns.")
    header, levels = [str(name) for name in frame.columns], 0
    if frame.index.names != [None] or type(frame.index).__name__ != "RangeIndex":  # pandas has saved its index.
        header = [str(name or "") for name in frame.index.names] + header
        levels, frame = frame.index.nlevels, frame.reset_index(allow_duplicates=True)
        options = replace(options, index=options.index is not False)
    frame.columns = range(len(header))
    frame = frame.astype({j: float for j, kind in enumerate(frame.dtypes) if kind.kind == "b"})
    sample = [list(map(str, row)) for row in frame.head(100).to_numpy(object, na_value="")]
    columns = Columns(str(path), header, sample, range(1, len(frame) + 1), options, known_labels=levels)
    return columns.dataset(path.name, frame, ".")
