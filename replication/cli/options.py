"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option

Jobs = Annotated[int, Option(min=1, help="Run in a pool of this many processes.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Fresh = Annotated[bool, Option("--fresh", help="Compute every run again, even if it is stored.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Faces = Annotated[str, Option(metavar="NAME|PATH", help="The faces for Shi and Bai's Figs. 2-4.")]
Humidity = Annotated[str, Option(metavar="NAME|PATH", help="The humidity data for Shi and Bai's Figs. 5-7.")]
MaxSeconds = Annotated[float | None, Option(help="Stop after this many seconds of solver time; no limit by default.")]

Transpose = Annotated[bool, Option("--transpose", help="Swap rows and columns, for a file with samples as rows.")]
Missing = Annotated[bool, Option("--missing", help="Leave empty and NaN entries out of the loss.")]

# The type and the default of each option that says how a file is read. `datasets.load` takes them by these names.
_READING: dict[str, tuple[object, object]] = {
    "header": (Annotated[bool | None, Option("--header/--no-header", help="Whether the first row is labels.")], None),
    "index": (Annotated[bool | None, Option("--index/--no-index", help="Whether the first column is labels.")], None),
    "decimal": (Annotated[str | None, Option(metavar=".|,", help="A table's decimal mark.")], None),
    "encoding": (Annotated[str, Option(help="The encoding of text files.")], "utf-8-sig"),
    "variable": (Annotated[str | None, Option(metavar="NAME", help="The array to take from a file of several.")], None),
    "sheet": (Annotated[str | None, Option(metavar="NAME", help="The sheet to take from a workbook.")], None),
    "drop": (
        Annotated[list[str] | None, Option(metavar="NAME", help="Leave out this column or row; repeat it.")],
        None,
    ),
    "row_names": (
        Annotated[str | None, Option(metavar="FILE|VARIABLE", help="Where the names of the rows are.")],
        None,
    ),
    "column_names": (
        Annotated[str | None, Option(metavar="FILE|VARIABLE", help="Where the names of the columns are.")],
        None,
    ),
}
Reading = dict[str, Any]
Command = Callable[..., None]


def option_group(argument: str, group: dict[str, tuple[object, object]]) -> Callable[[Command], Command]:
    """A decorator that gives a command all these options. It receives those that are set in this one argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: object) -> None:
            given = {name: arguments.pop(name) for name in group}
            command(**arguments, **{argument: {name: value for name, value in given.items() if value is not None}})

        own = [each for each in signature(command).parameters.values() if each.name != argument]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for name, (kind, default) in group.items()
        ]
        with_options.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
        return with_options

    return decorate


reads_files = option_group("reading", _READING)
