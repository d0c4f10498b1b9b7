"""A table's columns, sorted into labels, data and those to drop, and the matrix that the data make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers import names
from replication.datasets.readers.options import Options
from replication.datasets.readers.tables import labels
from replication.datasets.readers.tables.cells import is_number, is_text, value

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Columns:
    """`sample` holds the first rows below the header, as text. All count from the left edge of the file."""

    file: str
    header: list[str] | None
    sample: labels.Rows
    line_numbers: Sequence[int]
    options: Options
    notes: list[str] = field(default_factory=list)
    known_labels: int = 0
    """The file says that so many of its first columns are labels."""

    def refusal(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.file}, line {self.line_numbers[row]}, column {column + 1}: {problem}")

    def title(self, column: int) -> str:
        """What `--drop` calls this column."""
        return (self.header[column] if self.header else "") or str(column + 1)

    @cached_property
    def dropped(self) -> dict[str, list[int]]:
        return names.find(self.options.drop, self.header or (), len(self.sample[0]))

    @cached_property
    def kept(self) -> list[int]:
        dropped = {column for columns in self.dropped.values() for column in columns}
        return [column for column in range(len(self.sample[0])) if column not in dropped]

    @cached_property
    def of_labels(self) -> list[int]:
        """The first column, on evidence; those of text that follow it; and any of identifiers, such as `gene_id`."""
        first, end = filled_range([self.header or [], *self.sample])
        rows, index = [row[first:end] for row in self.sample], self.options.index
        if index is None and first in self.kept and end - first > 1:
            index = labels.holds_text(rows, 0) or labels.has_index(self.header and self.header[first:end], rows)
            if index is None:
                raise self.refusal(0, first, "this column could be row numbers or data. Give --index or --no-index.")
        found = [first] if index and first in self.kept else []
        follows_labels = index or (index is None and first not in self.kept)
        for column in self.kept if self.options.index is not False else ():
            if column > first:
                is_label = column < self.known_labels or bool(
                    self.header and labels.holds_identifiers(self.header[column], self.sample, column)
                )
                is_label = is_label or (follows_labels and column < end - 1 and labels.holds_text(self.sample, column))
                follows_labels = follows_labels and is_label
                found += [column] if is_label else []
        return found

    def dataset(self, name: str, frame: "pd.DataFrame", decimal: str) -> Dataset:
        """`frame` is the whole table below the header, with its columns numbered from 0."""
        data, at_right = self._data_and_words(frame)
        at_left = self.of_labels
        if len(at_left) > 1 and not labels.holds_text(self.sample, at_left[0]) and self.title(at_left[0]).isdigit():
            at_left = at_left[1:]  # R and pandas write row numbers before the names.
        texts = [_texts(frame[column]) for column in at_left + at_right]
        rows = names.find([each for each in self.options.drop if each not in self.dropped], texts[0] if texts else ())
        if rows:
            kept = np.delete(np.arange(len(frame)), [row for found in rows.values() for row in found])
            frame, self.line_numbers = frame.iloc[kept], [self.line_numbers[row] for row in kept]
            texts = [[each[row] for row in kept] for each in texts]
        if not data or not len(frame):
            raise InputError(f"{self.file} holds no numbers beside its labels and what is dropped. Keep some as data.")
        row_labels = tuple(texts[0] if len(texts) == 1 else map(" / ".join, zip(*texts, strict=True)))
        column_labels = tuple(self.header[column] for column in data) if self.header else ()
        for last, place in (
            (texts and texts[0][-1], f"line {self.line_numbers[-1]}"),
            (self.title(data[-1]), "last column"),
        ):
            if last and labels.TOTAL.fullmatch(last):
                remedy = f"Rename it, or give {names.drop_option(last)}."
                raise InputError(f"{self.file}, {place}: {last!r} looks like a total, not data. {remedy}")
        matrix = self._matrix(frame, data, decimal)
        places = [column + 1 for column in at_left + at_right]
        source = (
            "the first column" if places == [1] else f"column{'s' if places[1:] else ''} {names.examples(places, 8)}"
        )
        notes = [
            f"data columns: {names.examples(column_labels, 12)}" if column_labels else "no column labels",
            f"row labels: {source} ({names.examples(row_labels)})" if texts else "no row labels",
            *self.notes,
            *self._doubts(matrix, data),
        ]
        dropped = (*self.dropped, *rows)
        return Dataset(name, matrix, row_labels or None, column_labels or None, notes=tuple(notes), dropped=dropped)

    def _data_and_words(self, frame: "pd.DataFrame") -> tuple[list[int], list[int]]:
        """The columns of data, and the last columns if they hold only words, such as a class or a remark."""

        def is_margin(column: int) -> bool:
            has_name = self.header and self.header[column]
            return not has_name and not any(row[column] for row in self.sample) and not any(_texts(frame[column]))

        data, words = [column for column in self.kept if column not in self.of_labels], list[int]()
        while data and is_margin(data[0]):
            data.pop(0)
        while data and is_margin(data[-1]):
            data.pop()
        while len(data) > 1 and len(frame) > 1 and frame[data[-1]].dtype.kind not in "iuf":
            if not labels.only_words(_texts(frame[data[-1]])):
                break
            words.insert(0, data.pop())
        return data, words

    def _matrix(self, frame: "pd.DataFrame", data: list[int], decimal: str) -> np.ndarray:
        matrix = np.empty((len(frame), len(data)))
        for position, column in enumerate(data):
            cells = frame[column].to_numpy()
            matrix[:, position] = cells if cells.dtype.kind in "iuf" else self._numbers(cells, column, decimal)
        faults: list[tuple[Callable[..., np.ndarray], str]] = []
        if not self.options.infinite:
            faults.append((np.isinf, "is infinite or too large. Mend it, or rescale the table."))
        if not self.options.missing:
            remedy = "Fill it." if self.options.missing is None else "Fill it, or give --missing."
            faults.append((np.isnan, f"is missing. {remedy}"))
        if self.options.nonnegative:
            faults.append((partial(np.greater, 0), "is negative. NMF needs V >= 0: clip or shift it."))
        for test, problem in faults:
            if (wrong := test(matrix)).any():
                row, position = divmod(int(wrong.argmax()), len(data))
                others = f", the first of {wrong.sum():,} such," if wrong.sum() > 1 else ""
                if test is np.isnan and len(data) > 1 and wrong[:, position].all():
                    others, remedy = "", names.drop_option(self.title(data[position]))
                    problem = f"is missing, like all in its column. Fill them, or give {remedy}."
                raise self.refusal(row, data[position], f"this value{others} {problem}")
        return matrix

    def _numbers(self, cells: np.ndarray, column: int, decimal: str) -> list[float | None]:
        """A column that the library left as text: it has thousands separators, a rare mark for a gap, or a fault."""
        numbers = [cell if type(cell) in (int, float) else value(str(cell).strip(), decimal) for cell in cells]
        if None in numbers:
            row = numbers.index(None)
            if is_number(cell := str(cells[row]).strip()):
                problem = f"{cell!r} does not have the decimal mark {decimal!r} of the table. Write all numbers alike."
                raise self.refusal(row, column, problem)
            if not row and len(self.sample[0]) > 2 and all(map(is_text, self.sample[0][1:])):
                remedy = "Delete this line if it is a second header."
            elif column == self.kept[0] and self.options.index is None and len(self.kept) > 1:
                remedy = "Mend it, or give --index if the column holds labels."
            else:
                remedy = f"Mend it, or give {names.drop_option(self.title(column))} if the column is not data."
            raise self.refusal(
                row, column, f"{cell[:40]!r} is not a number. {remedy if len(self.kept) > 1 else 'Mend it.'}"
            )
        return numbers

    def _doubts(self, matrix: np.ndarray, data: list[int]) -> list[str]:
        """A note on each column that is taken as data, but looks like an annotation."""
        M, N = matrix.shape
        doubts = {}
        for position in sorted({0, 1, 2, N - 1} & set(range(N))) if N > 1 else ():
            if labels.names_labels(self.title(data[position])):
                doubts[position] = "is named like labels"
            if labels.has_even_steps(matrix[:, position]) or labels.is_monotone(matrix[:, position], 5):
                doubts[position] = f"{'rises' if matrix[1, position] > matrix[0, position] else 'falls'} like an axis"
        sizes = np.nansum(np.abs(matrix[:: max(1, min(M // 20, M * N // 2**18))]), axis=0)
        order = np.argsort(-sizes)
        for count in range(1, min(N // 2, 4) + 1 if M > 2 else 0):
            if sizes[order[count - 1]] > 5 * sizes[order[count]] > 0:
                doubts |= dict.fromkeys(order[:count].tolist(), "dwarfs the other columns")
        notes = [
            f"column {self.title(data[position])!r} {doubt}, so give {names.drop_option(self.title(data[position]))} "
            "if it is not data"
            for position, doubt in sorted(doubts.items())
        ]
        if self.options.header is None and not self.header and M > 1 and N > 4 and labels.has_even_steps(matrix[0]):
            notes.append("the first row has even steps like an axis, so give --header if it is not data")
        elif self.options.header is None and not self.header and self.of_labels:
            notes.append(f"line {self.line_numbers[0]} was taken as data, so give --header if it names the columns")
        return notes


def filled_range(rows: labels.Rows) -> tuple[int, int]:
    """The first column that is not empty, and the one after the last."""
    filled = [row for row in rows if any(row)]
    first = min((next(j for j, cell in enumerate(row) if cell) for row in filled), default=0)
    return first, max((next(j for j in range(len(row), 0, -1) if row[j - 1]) for row in filled), default=0)


def _texts(column: "pd.Series") -> list[str]:
    return [str(cell).strip() for cell in column.to_numpy(object, na_value="")]
