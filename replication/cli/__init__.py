"""The `replicate` command."""

import io
import sys

import typer

from replication import __version__
from replication.cli import compiling, factorizing, interrupts, matrices, papers, studies, warnings
from replication.core.errors import ClusterError, InputError, MissingExtra, NotebookError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    studies.run,
    studies.new,
    studies.compare,
    studies.track,
    studies.verify,
    papers.figures,
    papers.pages,
    papers.claims,
    papers.tune,
    papers.cite,
):
    app.command()(command)
app.command()(factorizing.factorize)
app.command()(factorizing.transform)
app.command()(factorizing.choose_rank)
app.command()(matrices.solve)
app.command()(compiling.compile)
app.add_typer(matrices.data, name="data")


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Multiplicative updates for nonnegative QP and NMF: figures, verdicts and solvers."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A character that the encoding lacks is written as an escape, and a forced exit loses no line.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with interrupts.watchdog(), warnings.printing():
            app()
    except KeyboardInterrupt:
        sys.exit(interrupts.EXIT_CODE)
    except NotebookError as error:
        sys.exit(f"Error: {error}")
    except (InputError, ClusterError, MissingExtra, OSError) as error:
        sys.exit(f"Error: {' '.join(str(error).split())}")
    except MemoryError:
        sys.exit("Error: the memory ran out. Use smaller data, or give the command more memory.")
