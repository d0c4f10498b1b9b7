"""The commands of the replication study. Each imports its own libraries, so that the others start quickly."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from replication.cli.options import Faces, Fresh, Humidity, Jobs, Scheduler
from replication.cli.studies import TimeLimit
from replication.core.errors import InputError

Names = Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Figures or notebooks; all by default.")]
Folder = Annotated[Path, Option("--dir", "--out", help="A folder that `replicate figures` or `run` wrote.")]
PaperFolder = Annotated[str | None, Option(metavar="FOLDER", help="A folder with a paper.toml; our papers by default.")]
Data = Annotated[list[str] | None, Option(metavar="ROLE=NAME|PATH", help="Other data for a role in paper.toml.")]

FACES, HUMIDITY = "orl", "humidity-synthetic"
# Only these two configurations are committed, so only they write to `figures` unless told to.
COMMITTED_FOLDERS = {(FACES, HUMIDITY): "figures", ("olivetti", "china-cswd"): "figures/real-data"}
_OUT = (
    "The folder to write to. By default it is figures, figures-quick with --quick, and results/PAPER with --paper. "
    "Other data or settings go to results/figures, but olivetti with china-cswd goes to figures/real-data."
)


def _chosen_data(context: Context, pairs: list[str] | None) -> dict[str, str]:
    """The source for each role that the command line names. `--faces X` is short for `--data faces=X`."""
    chosen = {}
    for role in ("faces", "humidity"):
        if (origin := context.get_parameter_source(role)) and origin.name != "DEFAULT":
            chosen[role] = context.params[role]
    for pair in pairs or []:
        role, _, source = pair.partition("=")
        if not source:
            raise InputError(f"--data is {pair!r}. Give a role and its data, such as faces=olivetti.")
        chosen[role] = source
    return chosen


def _default_folder(data: dict[str, str], quick: bool, settings: str | None, paper: str | None) -> Path:
    if paper:
        name = Path(paper).resolve().name
        return Path("results", f"{name}-quick" if quick else name)
    if quick:
        return Path("figures-quick")
    committed = COMMITTED_FOLDERS.get((data.get("faces", FACES), data.get("humidity", HUMIDITY)))
    return Path(committed if committed and not settings else "results/figures")


def figures(
    context: Context,
    names: Names = None,
    out: Annotated[Path | None, Option(help=_OUT)] = None,
    quick: Annotated[bool, Option("--quick", help="Few seeds and iterations: a check, not a result.")] = False,
    fresh: Fresh = False,
    faces: Faces = FACES,
    humidity: Humidity = HUMIDITY,
    settings: Annotated[str | None, Option(metavar="FILE", help="Solver settings from `replicate tune`.")] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    paper: PaperFolder = None,
    data: Data = None,
    time_limit: TimeLimit = None,
    no_titles: Annotated[bool, Option("--no-titles", help="Leave the titles out of the figures.")] = False,
) -> None:
    """Regenerate the figures and the verdicts."""
    from replication import papers
    from replication.experiments.paper.folder import make
    from replication.experiments.paper.options import Options

    options = Options(
        _chosen_data(context, data), quick, settings, fresh, jobs, scheduler, paper, time_limit, no_titles
    )
    out = out or _default_folder(options.data, quick, settings, paper)
    make(papers.find(paper), names or [], options, out)
    pages(out)


def pages(folder: Annotated[Path, Option("--dir", "--out", help="A folder of figures.")] = Path("figures")) -> None:
    """Write the gallery and the article again from a folder's results, without running anything."""
    from replication import papers
    from replication.experiments.folders import read_manifest
    from replication.experiments.paper.options import Options
    from replication.experiments.paper.pages import write

    recorded = read_manifest(folder)["options"]
    paper = Options.from_recorded(recorded, folder).paper if "paper" in recorded else None
    if left_out := write(papers.find(paper), folder):
        print(left_out)
    print(f"Wrote {folder}. Open {folder / 'index.html'}.")


def claims(folder: Folder = Path("figures")) -> None:
    """Print the verdict on each claim."""
    from replication.experiments.folders import QUICK_NOTICE, read_folder
    from replication.reports import evidence

    manifest, entries = read_folder(folder)
    print(f"From: {manifest.get('command', folder)}")
    if manifest.get("options", {}).get("quick"):
        print(QUICK_NOTICE)
    if not entries:
        print("No claim was judged.")
    id_width = max([5, *(len(entry["id"]) + 1 for entry in entries)])
    indent = " " * (id_width + 19)
    for entry in entries:
        line = f"{entry['id']:<{id_width}}{entry['verdict']:<19}{entry['claim']}"
        print(textwrap.fill(line, 120, subsequent_indent=indent))
        findings = [f"- {finding['text']}" for finding in entry["findings"]]
        for text in filter(None, [*findings, *entry.get("remarks", ()), evidence.scope(entry)]):
            print(textwrap.fill(text, 120, initial_indent=indent, subsequent_indent=f"{indent}  "))


def tune(
    context: Context,
    faces: Faces = FACES,
    humidity: Humidity = HUMIDITY,
    out: Annotated[
        Path | None, Option(help="The file to write. By default it is the paper's own, which the figures read.")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="A short search as a check, written to results/tuned-quick.json by default.")
    ] = False,
    fresh: Fresh = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    paper: PaperFolder = None,
    data: Data = None,
    time_limit: TimeLimit = None,
) -> None:
    """Search for the best settings of a paper's solvers, and write them to a file.

    Each search goes on until it has settled, unless the paper's own tuning function limits its trials.
    """
    from replication import papers
    from replication.experiments.paper import tuning
    from replication.experiments.paper.options import Options

    options = Options(_chosen_data(context, data), quick, None, fresh, jobs, scheduler, paper, time_limit)
    out = out or (Path("results/tuned-quick.json") if quick else None)
    for path in tuning.tune(papers.find(paper), options, out):
        print(f"Wrote {path}.")


def cite(
    solver: Annotated[
        str | None, Argument(metavar="[NAME]", help="A solver, loss, start, method, paper or data set.")
    ] = None,
    listing: Annotated[bool, Option("--list", help="Print the names that can be cited.")] = False,
    everything: Annotated[bool, Option("--all", help="Print every reference.")] = False,
) -> None:
    """Print BibTeX for the project, or for a solver, loss, start, method, paper or data set."""
    from replication.experiments import citations

    if sum(map(bool, (solver, listing, everything))) > 1:
        raise InputError("Give only one of a name, --list and --all.")
    if listing:
        for kind, names in citations.keys_by_kind().items():
            print(textwrap.fill(f"{kind}: {', '.join(names)}", 100, subsequent_indent="  ", break_on_hyphens=False))
    elif everything:
        print("\n".join(citations.bibliography().values()), end="")
    else:
        print(citations.for_names(solver) if solver else citations.entry(citations.PROJECT), end="")
