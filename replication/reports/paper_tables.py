"""Tables that are ready for a reader, with bold cells and notes, as plain text, Markdown and booktabs LaTeX."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest

from replication.reports import latex
from replication.reports.tables import markdown

MARKS = "†‡*"
LINE_LENGTH = 96  # So many characters of \footnotesize fit a line of the class `article`, when shrunk by about a tenth.
LONGEST_TEXT = 26  # In LaTeX, a cell of text is wrapped after this many characters.
LONGEST_HEADING = 12  # A heading is wrapped after this many, unless its column is wider.

# The commands of the two packages get plain substitutes, so that a document without them still compiles.
_OPENING = r"""% Load the packages booktabs and graphicx, and \input this file, in a table environment or outside.
\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\parindent}{0pt}\raggedright
"""


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of cells. `alignment` has a letter for each column: "l" for text, and "r" for numbers that we wrote."""

    header: Sequence[str]
    alignment: str
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()
    names_in_tex: Mapping[str, str] = field(default_factory=dict)
    """For a name that fills a cell or a heading, but for any marks after it, the TeX to write in its place."""
    rules_above: Sequence[int] = ()
    """The rows above which TeX draws a line."""

    def columns(self, positions: Sequence[int]) -> "Table":
        """The table with only these columns."""
        return replace(
            self,
            header=[self.header[position] for position in positions],
            alignment="".join(self.alignment[position] for position in positions),
            rows=[[row[position] for position in positions] for row in self.rows],
        )

    def transposed(self, corner: str) -> "Table":
        """A table of numbers, whose first column names its rows, with rows and columns exchanged."""
        names, *columns = zip(*self.rows, strict=True)
        rows = [[Cell(heading), *cells] for heading, cells in zip(self.header[1:], columns, strict=True)]
        header = [corner, *(name.text for name in names)]
        return replace(self, header=header, alignment="l" + "r" * len(names), rows=rows, rules_above=())


def as_markdown(table: Table) -> str:
    def written(cell: Cell, alignment: str) -> str:
        text = markdown(cell.text) if alignment == "l" else cell.text.replace("<", "&lt;").replace("*", r"\*")
        return f"**{text}**" if cell.bold else text

    rules = ["---" if alignment == "l" else "---:" for alignment in table.alignment]
    rows = [map(markdown, table.header), rules, *(map(written, row, table.alignment) for row in table.rows)]
    title = f"## {markdown(table.title)}\n\n" if table.title else ""
    body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return title + body + "".join(f"\n{markdown(note)}\n" for note in table.notes)


def as_text(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    """The tables in aligned columns, and then the notes, for a terminal."""
    paragraphs = []
    for table in tables:
        header = zip_longest(*(_printable(heading).split(", ") for heading in table.header), fillvalue="")
        rows = [*header, *([_printable(cell.text) for cell in row] for row in table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.ljust if alignment == "l" else str.rjust for alignment in table.alignment]
        lines = [_printable(table.title)]
        for row in rows:
            lines.append("  ".join(pad(text, width) for text, width, pad in zip(row, widths, pads, strict=True)))
        paragraphs += ["\n".join(map(str.rstrip, lines)), *map(_printable, table.notes)]
    return "\n\n".join([*paragraphs, *map(_printable, notes)]) + "\n"


def _printable(text: str) -> str:
    """The text on one line, without the characters that a terminal would take for commands."""
    return "".join(character if character.isprintable() else " " for character in text)


def split_to_fit(table: Table) -> list[Table]:
    """Share the columns among as few tables as fit the page's width. Each one repeats the first column."""
    widths = [_width(table, position) + 2 for position in range(len(table.header))]
    others = range(1, len(widths))
    for count in range(1, len(others) + 1):
        size = -(-len(others) // count)
        groups = [[0, *others[start : start + size]] for start in range(0, len(others), size)]
        if all(sum(widths[position] for position in group) <= LINE_LENGTH for group in groups):
            break
    first, *rest = [replace(table.columns(group), notes=()) for group in groups]
    parts = [first, *(replace(part, title="") for part in rest)]
    return [*parts[:-1], replace(parts[-1], notes=table.notes)]


def as_latex(tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    """The tables one below the other, and then the notes. A table that is wider than the line is shrunk to fit."""
    paragraphs = []
    for table in tables:
        if table.title:
            paragraphs.append(rf"\textit{{{latex.text(table.title)}}}\par\nopagebreak\smallskip")
        paragraphs.append(r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
        paragraphs.append(_tabular(table) + r"}\par\smallskip")
        paragraphs += [rf"{latex.text(note)}\par" for note in table.notes]
        paragraphs.append(r"\medskip")
    paragraphs += [rf"{latex.text(note)}\par" for note in notes]
    return _OPENING + "\n".join(paragraphs) + "\n\\endgroup\n"


def _lines(cell: Cell, alignment: str) -> list[str]:
    """Text is wrapped, and a remark in parentheses goes below its number."""
    if alignment == "l":
        return textwrap.wrap(cell.text, LONGEST_TEXT) or [""]
    return cell.text.replace(" (", "\n(").split("\n")


def _heading_lines(table: Table, position: int) -> list[str]:
    room = max(LONGEST_HEADING, _body_width(table, position))
    parts = table.header[position].split(", ")  # In "name, K = 10", the rank goes below the name.
    return [
        line for part in parts for line in textwrap.wrap(part, max(room, min(_longest_word(part), LONGEST_TEXT)))
    ] or [""]


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _body_width(table: Table, position: int) -> int:
    lengths = [len(line) for row in table.rows for line in _lines(row[position], table.alignment[position])]
    return max(lengths, default=0)


def _width(table: Table, position: int) -> int:
    return max(_body_width(table, position), *map(len, _heading_lines(table, position)))


def _stacked(lines: Sequence[str], alignment: str, baseline: str) -> str:
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"


def _in_tex(table: Table, text: str) -> str | None:
    name = text.rstrip(MARKS)
    return f"{{{table.names_in_tex[name]}}}{latex.text(text[len(name) :])}" if name in table.names_in_tex else None


def _latex_cell(table: Table, cell: Cell, alignment: str) -> str:
    if alignment == "l" and (name := _in_tex(table, cell.text)):
        return name
    write = latex.text if alignment == "l" else latex.numbers
    lines = [write(line) for line in _lines(cell, alignment)]
    if cell.bold:
        lines = [rf"\textbf{{\boldmath {line}}}" if "$" in line else rf"\textbf{{{line}}}" for line in lines]
    return _stacked(lines, alignment, "t")


def _tabular(table: Table) -> str:
    header = [
        _in_tex(table, table.header[position])
        or _stacked([latex.text(line) for line in _heading_lines(table, position)], alignment, "b")
        for position, alignment in enumerate(table.alignment)
    ]
    rows = [" & ".join(map(partial(_latex_cell, table), row, table.alignment)) + r" \\" for row in table.rows]
    rows = [rf"\midrule {row}" if number in table.rules_above else row for number, row in enumerate(rows)]
    opening = [rf"\begin{{tabular}}{{@{{}}{table.alignment}@{{\ }}}}", r"\toprule", " & ".join(header) + r" \\"]
    return "\n".join([*opening, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])
