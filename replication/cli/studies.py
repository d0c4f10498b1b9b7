"""The commands that compare solvers. Each imports its own libraries, so that the other commands start quickly."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from replication.cli import nmf_options, options
from replication.core import files
from replication.core.errors import InputError
from replication.datasets import qp_problems

if TYPE_CHECKING:
    from replication.experiments.studies.running import Outcome

QP_NAMES = tuple(qp_problems.NAMES)
DEFAULT_SOLVERS = {
    "qp": ["auto", "mu", "pgd", "eg"],
    "nmf": ["auto", "hals", "mu", "smu", "svrmu", "sagmu", "svpagmu"],
    "general": ["auto", "mu"],
}
Quick = Annotated[bool, Option("--quick", help="Few seeds, trials and iterations: a check, not a result.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop any run that takes longer; an hour by default.")
]


def run(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="A study file; `replicate new` writes one.")],
    out: Annotated[
        Path | None, Option(help="The folder to write to; results/NAME by default, after the file's name.")
    ] = None,
    quick: Quick = False,
    fresh: options.Fresh = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run a study file, and write its tables, figures and page."""
    from replication.experiments.studies import running

    _show(running.run(study, out, quick=quick, fresh=fresh, jobs=jobs, scheduler=scheduler, time_limit=time_limit))


def track(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="A study file in your git repository.")],
    revisions: Annotated[
        str | None, Argument(metavar="[RANGE]", help="Commits as git writes them: v1..HEAD. The last ten by default.")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder to write to; results/NAME-history by default.")] = None,
    quick: Quick = False,
    fresh: options.Fresh = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run a study on your solver as it was at each commit. Exit with 1 if the last is worse than the one before."""
    from replication.experiments.studies import running, tracking

    history = tracking.track(study, revisions, out, quick, running.Execution(fresh, jobs, scheduler, time_limit))
    if len(history.commits) > 1:
        before, last = (commit[:7] for commit in history.commits[-2:])
        print(
            f"{last} is {'worse' if history.regressions else 'no worse'} than {before}.", *history.regressions, sep="\n"
        )
    print(f"Wrote history.csv and history.png to {history.folder}.", file=sys.stderr)
    raise Exit(bool(history.regressions))


def _show(outcome: "Outcome") -> None:
    print(outcome.summary)
    for claim in outcome.claims:
        print(f"{claim['id']}: {claim['verdict']}. {claim['claim']} {claim['evidence']}")
    page = outcome.folder / "index.html"
    print(f"Wrote {outcome.folder}.{f' Open {page}.' if page.exists() else ''}", file=sys.stderr)


def new(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder for the study.")],
    model: Annotated[bool, Option("--model", help="Write a term of the objective, in place of a solver.")] = False,
) -> None:
    """Write a small working study, with a solver or a model and a claim, to edit."""
    template = Path(__file__).with_name("new_model" if model else "new_study")
    sources = sorted(path for path in template.iterdir() if path.is_file())
    for source in sources:
        if (folder / source.name).exists():
            raise InputError(f"{folder / source.name} exists already, and is not overwritten. Name another folder.")
    files.check_writable(folder)
    for source in sources:
        files.write_text(folder / source.name, source.read_text("utf-8"))
    print(f"Wrote {', '.join(source.name for source in sources)}. Next: replicate run {folder / 'study.toml'}")


@options.reads_files
@nmf_options.states_problem
def compare(
    sources: Annotated[list[str], Argument(metavar="FILE|NAME...", help=f"Matrices, or {', '.join(QP_NAMES)}.")],
    rank: Annotated[
        list[str] | None,
        Option(metavar="K", help="The rank of the matrices. Repeat it, or give 5,10,20, to choose K too."),
    ] = None,
    solver: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|module:Class",
            help="A solver or a peer to compare; repeat it. Settings may follow: smu:decay=0.9.",
        ),
    ] = None,
    seeds: Annotated[
        int, Option(min=1, max=10_000, help="The number of starts for each problem, which all solvers share.")
    ] = 5,
    max_epochs: Annotated[int, Option(min=1, help="The number of epochs or iterations in each run.")] = 50,
    size: Annotated[int, Option(min=2, max=20_000, help="The number of variables in a QP problem.")] = 100,
    out: Annotated[Path, Option(help="Where the tables and figures go.")] = Path("results/compare"),
    fresh: options.Fresh = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    missing: options.Missing = False,
    transpose: options.Transpose = False,
    trials: Annotated[
        int, Option(min=0, help="Tune each solver in its own ranges with exactly so many trials; 0 tunes nothing.")
    ] = 0,
    time_limit: TimeLimit = None,
    *,
    stated: nmf_options.Stated,
    reading: options.Reading,
) -> None:
    """Run solvers on data sets from shared starts, and rank them. This is a short way to write a study."""
    from replication.experiments import folders
    from replication.experiments.studies import running
    from replication.experiments.studies.study_file import read_study

    sources, ranks = list(dict.fromkeys(sources)), nmf_options.ranks(rank or [])
    is_qp = set(sources) <= set(QP_NAMES)
    if is_qp == bool(ranks) or (not is_qp and set(sources) & set(QP_NAMES)):
        raise InputError("Give matrices with --rank K, or QP problems without it.")
    entry = {"size": size} if is_qp else {"rank": ranks, "missing": missing, "transpose": transpose, **reading}
    if is_qp and stated:
        raise InputError(f"--{next(iter(stated)).replace('_', '-')} is an option of NMF. Leave it out for QP problems.")
    entry |= nmf_options.as_keys(stated)
    is_general = missing or stated.keys() - {"starts"}  # Of our named solvers, only two take such problems.
    solvers = solver or DEFAULT_SOLVERS["qp" if is_qp else "general" if is_general else "nmf"]
    study = {
        "problem": "qp" if is_qp else "nmf",
        "seeds": seeds,
        "budget": {"epochs": max_epochs},
        "data": {name: {"source": source, **entry} for name, source in zip(_names(sources), sources, strict=True)},
        "solver": {name: {"use": name} for name in solvers},
    }
    study |= {"choose_rank": True} if len(ranks) > 1 else {}
    study |= {"tuning": {"trials": trials}} if trials else {}
    execution = running.Execution(fresh, jobs, scheduler, time_limit)
    folders.check(out, running.ALWAYS_WRITTEN, quick=False)
    _show(running.run_study(read_study(study, "", Path()), out, running.COMPARE, execution))


def _names(sources: list[str]) -> list[str]:
    """A file is called by its name alone, unless two files have one name."""
    names = [Path(source).resolve().name if Path(source).exists() else source for source in sources]
    return names if len(set(names)) == len(names) else sources


def verify(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Figures or notebooks; all by default.")
    ] = None,
    folder: Annotated[Path, Option("--dir", "--out", help="A folder that run, compare or figures wrote.")] = Path(
        "figures"
    ),
    rtol: Annotated[
        float, Option(min=0, help="The relative tolerance. An absolute difference of 1e-9 is allowed too.")
    ] = 1e-6,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Compute the results again and compare them with a folder's, times aside. The folder is not changed."""
    from replication import papers
    from replication.experiments.folders import read_folder, read_manifest
    from replication.experiments.studies import running
    from replication.experiments.verify import differences

    if "commits" in read_manifest(folder):
        raise InputError(f"{folder} holds a history. To compute it again, use `replicate track --fresh`.")
    is_study = "study" in read_folder(folder)[0]
    if is_study and names:
        raise InputError(f"{folder} holds a study, which is verified whole. Leave out {names[0]}.")
    with TemporaryDirectory() as temporary:
        if is_study:
            running.recompute(folder, Path(temporary), jobs, scheduler)
        else:
            papers.recompute(folder, names or [], Path(temporary), jobs, scheduler)
        found = list(differences(folder, Path(temporary), rtol))
    print(*found, f"{len(found) or 'No'} differences from {folder}, at a relative tolerance of {rtol:g}.", sep="\n")
    raise Exit(bool(found))
