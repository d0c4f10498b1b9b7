"""Running a study from its file to its folder, and again from that folder's manifest."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from replication.core import checks, files
from replication.core.errors import InputError
from replication.experiments import folders, provenance
from replication.experiments.analysis.report import write_report
from replication.experiments.analysis.results import Results
from replication.experiments.problems import stated_terms
from replication.experiments.problems.measuring import UsersFunction
from replication.experiments.runs.executors import executor
from replication.experiments.runs.loading import Reference
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.worker_process import THREADS
from replication.experiments.studies import comparing, race, rank_report
from replication.experiments.studies.comparing import FinishedRun
from replication.experiments.studies.judging import judge
from replication.experiments.studies.study_file import Study, read_study
from replication.experiments.studies.tuning import Tuning, tune
from replication.experiments.toml_files import from_json, read_toml, to_json
from replication.experiments.tuning.records import Tuned
from replication.reports.tables import write_csv

ALWAYS_WRITTEN = ("runs.csv", "index.html", "references.bib", "claims.json")
RUNS_VERSION = 1
COMPARE = "replicate compare"


@dataclass(frozen=True)
class Outcome:
    """What a study has found, as `run` returns it.

    Attributes
    ----------
    folder : pathlib.Path
        Where the tables, the figures and ``index.html`` were written.
    runs : pandas.DataFrame
        A row for each problem, solver, seed and budget, as in ``runs.csv``. Among its columns are ``data``, ``rank``,
        ``solver``, ``label``, ``settings``, ``seed``, ``budget``, ``status``, ``objective``, ``error``, each metric,
        and the ``epochs``, ``passes`` and ``seconds`` that were spent. A failed run has a ``message`` and no measures.
    curves : pandas.DataFrame
        A row for each iterate of those runs, with ``problem``, ``label``, ``seed``, ``budget``, ``epochs``, ``passes``,
        ``seconds`` and ``error``. A curve of more than 400 points is thinned. A race has ``solver``, ``seconds`` and
        ``score`` for each call that it tried.
    claims : list of dict
        The entries of ``claims.json``, each with its ``id``, ``claim``, ``verdict`` and ``findings``.
    summary : str
        The ranking and the notices, as ``replicate run`` prints them.

    Examples
    --------
    >>> from pathlib import Path
    >>> import pandas as pd
    >>> from replication import experiments
    >>> runs = pd.DataFrame({"label": ["hals", "mu"], "error": [0.1, 0.2]})
    >>> outcome = experiments.Outcome(Path("results"), runs, curves=pd.DataFrame(), claims=[], summary="")
    >>> outcome.runs.set_index("label").error.idxmin()
    'hals'
    """

    folder: Path
    runs: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    claims: list[Mapping[str, object]] = field(repr=False)
    summary: str = field(repr=False)


@dataclass(frozen=True)
class Execution:
    """How the runs are made. None of it changes a number that does not depend on the clock."""

    fresh: bool = False
    jobs: int = 1
    scheduler: str | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            checks.number("--time-limit", self.time_limit, 0, above=True)

    def runner(self, time_limit: float) -> Runner:
        """The time limit is the one that holds if the command has given none."""
        return Runner(executor(self.jobs, self.scheduler), self.fresh, self.time_limit or time_limit)


def run(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    quick: bool = False,
    fresh: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    time_limit: float | None = None,
) -> Outcome:
    """Run a study file, and write its tables, figures and page.

    This is what ``replicate run`` does. The solvers are tuned if the file asks for that. Each run is made in a worker
    process on one thread, and is stored, so a second call computes only what has changed.

    Parameters
    ----------
    study : str or path-like
        A TOML file, or a folder with a ``study.toml``. It is checked whole before any run starts, and the paths in it
        are relative to it.
    out : str or path-like, optional
        The folder to write to. The default is ``results/NAME``, after the file's name, or ``results/NAME-quick``. The
        files of an earlier study there are replaced, and no others are touched.
    quick : bool, default False
        Use two seeds, two trials and small budgets, as a check. A quick run never overwrites a full one.
    fresh : bool, default False
        Ignore stored runs.
    jobs : int, default 1
        The number of worker processes. Runs against the clock are still made one at a time.
    scheduler : str, optional
        The address of a Dask cluster to run on, in place of `jobs`.
    time_limit : float, optional
        The seconds after which a run is stopped and counts as failed. The default is the file's ``time_limit``, or
        else an hour.

    Returns
    -------
    Outcome
        The ``runs``, their ``curves``, the verdicts on the ``claims``, the printed ``summary`` and the ``folder``.

    Raises
    ------
    InputError
        If the file has a mistake, which is reported with its key, or if `out` holds a file of yours that would be
        overwritten. A solver that fails raises nothing: its rows have its ``status`` and ``message``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from replication import experiments
    >>> _ = Path("study.toml").write_text('''
    ... seeds = 1
    ... tolerances = [0.1]
    ... budget.epochs = 5
    ... data.small = { source = "planted:rows=8,columns=12,rank=2", rank = 2 }
    ... solver.mu.use = "mu"
    ... ''')
    >>> outcome = experiments.run("study.toml", out="results/small")
    >>> outcome.runs[["label", "seed", "epochs"]]
      label  seed  epochs
    0    mu     0     5.0
    >>> (outcome.folder / "index.html").exists()
    True
    """
    path, content = read_file(study)
    folder = Path("results", f"{path.stem}-quick" if quick else path.stem) if out is None else Path(out)
    command = f"replicate run {path.name}{' --quick' if quick else ''}"
    execution = Execution(fresh, jobs, scheduler, time_limit)
    folders.check(folder, ALWAYS_WRITTEN, quick)
    return run_study(read_study(content, str(path), path.parent, quick), folder, command, execution)


def read_file(study: str | os.PathLike[str]) -> tuple[Path, dict[str, object]]:
    path = Path(study, "study.toml") if Path(study).is_dir() else Path(study)
    return path, read_toml(path, "`replicate new DIR` writes a study.")


def run_study(study: Study, out: Path, command: str, execution: Execution, tuned: Tuning | None = None) -> Outcome:
    """The study is tuned first, unless its `tuned` settings are given."""
    with execution.runner(study.file.time_limit) as runner, TemporaryDirectory() as temporary:
        staging, tuned = Path(temporary), tuned or tune(study, runner)
        runs, curves, finished, results, raced = measure(study, tuned, runner)
        claims = judge(study, runs)

        summaries = [write_report(replace(results, claims=claims), staging)] if results else []
        if command == COMPARE:  # Since its first release it has printed Markdown, and has had the column `competing`.
            summaries, runs = (
                [(staging / "ranking.md").read_text("utf-8")],
                runs.assign(competing=runs.seconds_competing),
            )
        if raced:
            summaries.append(race.write_report(study, *raced, staging))
        if study.file.keep_factors:
            runs = runs.assign(factors=pd.Series(comparing.write_factors(finished, staging)))
        if study.file.choose_rank:
            summaries.append(rank_report.write_ranks(study, runner, staging) + "\n")
        if study.file.consensus:
            summaries.append(rank_report.write_consensus(study, runner, staging) + "\n")
        if tuned.entries:
            Tuned(list(tuned.entries), {"seeds": list(study.tuning_seeds)}).write(staging / "tuned.json")
        write_csv(staging / "runs.csv", runs.assign(format_version=RUNS_VERSION))
        files.write_json(staging / "claims.json", claims)
        folders.publish(staging, out, manifest_of(study, command, out, execution.time_limit))
    return Outcome(out, runs, curves, list(claims), "\n".join(summaries))


class AllRuns(NamedTuple):
    """A study's `runs` and `curves` join those of its budgets, in `results`, and those of its race."""

    runs: pd.DataFrame
    curves: pd.DataFrame
    finished: list[FinishedRun]
    results: Results | None
    raced: tuple[pd.DataFrame, pd.DataFrame] | None


def measure(study: Study, tuned: Tuning, runner: Runner) -> AllRuns:
    """Make a study's runs: those within its budgets, and those of its race."""
    finished = comparing.make_runs(study, tuned, runner)
    results = comparing.tabulate(study, tuned, finished) if finished else None
    raced = race.hold(study, study.race, tuned, runner) if study.race else None
    tables = filter(None, [(results.runs, results.curves) if results else None, raced])
    runs, curves = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    return AllRuns(runs, curves, finished, results, raced)


def manifest_of(study: Study, command: str, out: Path, time_limit: float | None) -> dict[str, object]:
    sources = {title: data for posed in study.problems for title, data in posed.sources.items()}
    code = {
        files.relative(path, study.folder): digest
        for reference in _references(study)
        for path, digest in reference.code.hashes().items()
    }
    libraries = {each.recipe.library for each in study.contestants if each.recipe.library}
    libraries |= {name for reference in _references(study) for name in reference.code.distributions()}
    return {
        "command": command,
        "options": {"quick": study.quick} | ({"time_limit": time_limit} if time_limit else {}),
        **provenance.environment(),
        "users_commit": provenance.commit_of(study.folder, [study.folder / name for name in code]),
        "libraries": sorted(libraries),
        "threads": THREADS,
        "seeds": list(study.seeds),
        "data": {title: {"sha256": data.sha256, "credit": data.credit} for title, data in sources.items()},
        "code": dict(sorted(code.items())),
        "study": to_json(study.content),
        "study_folder": {
            "from_here": files.relative(study.folder, out),
            "from_command": files.relative(study.folder, Path()),
        },
    }


def _references(study: Study) -> list[Reference]:
    """All the user's code that the study runs."""
    found: list[object] = [study.claims]
    found += [each.function.reference for each in study.metrics if isinstance(each.function, UsersFunction)]
    for posed in study.problems:
        found += [term.maker for term in stated_terms.recipes(getattr(posed.problem, "options", {})).values()]
    found += [reference for each in study.contestants for reference in each.references]
    return [each for each in found if isinstance(each, Reference)]


def recompute(folder: Path, out: Path, jobs: int, scheduler: str | None) -> None:
    """Run the study of a folder's manifest again, without stored runs, and write it to `out`."""
    recorded = folders.read_manifest(folder)
    content = {key: from_json(value) for key, value in recorded["study"].items()}
    origin, places = f"The study in {folder / folders.MANIFEST}", recorded["study_folder"]
    errors = []
    # The results may have been moved together with the study's files, or copied away from them.
    for base in dict.fromkeys([(folder / places["from_here"]).resolve(), Path(places["from_command"]).resolve()]):
        try:
            study = read_study(content, origin, base, recorded["options"]["quick"])
        except InputError as error:
            errors.append(error)
            continue
        titles = [posed.facts.title for posed in study.problems]
        execution = Execution(True, jobs, scheduler, recorded["options"].get("time_limit"))
        run_study(study, out, recorded["command"], execution, _settings_of_an_earlier_tuner(folder, titles))
        return
    raise InputError(f"{errors[0]} Run verify from the folder in which the study was run.")


def _settings_of_an_earlier_tuner(folder: Path, titles: list[str]) -> Tuning | None:
    """Today's tuner would choose otherwise, so the settings that release 0.2.0 recorded are taken as they are."""
    entries = Tuned.read(folder / "tuned.json").entries if (folder / "tuned.json").exists() else []
    if all("settled" in entry for entry in entries):
        return None
    for entry in entries:
        if entry["data"] not in titles:  # That release called a user's own file real.
            entry["data"] = entry["data"].replace("(real, ", "(")
    return Tuning(entries)
