"""Running a study from its file to its folder, and again from that folder's manifest."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from replication.core import checks, files
from replication.core.errors import InputError
from replication.core.warnings import collected
from replication.experiments import manifest, provenance
from replication.experiments.analysis.report import write_report
from replication.experiments.runs.executors import THREADS, executor
from replication.experiments.runs.loading import Reference
from replication.experiments.runs.runner import Runner
from replication.experiments.studies import comparing, output_folder, race, rank_report, tuning
from replication.experiments.studies.measuring import UsersFunction
from replication.experiments.studies.study_file import Study, read_study
from replication.experiments.studies.toml_tables import Table, from_json, read_toml, to_json
from replication.reports.tables import write_csv

RUNS_VERSION = 1
COMPARE = "replicate compare"


@dataclass(frozen=True)
class Outcome:
    """What a study has found. `runs` has a row for each run and budget, and `curves` one for each iterate."""

    folder: Path
    runs: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    claims: list[Mapping[str, object]] = field(repr=False)
    summary: str = field(repr=False)
    """The ranking and the notices, as the command prints them."""


@dataclass(frozen=True)
class Execution:
    """How the runs are made. None of it changes a number that does not depend on the clock."""

    fresh: bool = False
    jobs: int = 1
    scheduler: str | None = None
    time_limit: float | None = None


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

    Parameters
    ----------
    study : path
        A TOML file, or a folder with a study.toml. It is checked whole before any run starts.
    out : path, optional
        The default is results/NAME, after the file's name, or results/NAME-quick.
    quick : bool
        Use two seeds, two trials and small budgets, as a check.
    fresh : bool
        Ignore stored runs.
    jobs : int
        The number of worker processes.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    time_limit : float, optional
        The seconds after which a run is stopped, in place of the file's.
    """
    path = Path(study, "study.toml") if Path(study).is_dir() else Path(study)
    folder = Path("results", f"{path.stem}-quick" if quick else path.stem) if out is None else Path(out)
    command = f"replicate run {path.name}{' --quick' if quick else ''}"
    execution = Execution(fresh, jobs, scheduler, time_limit)
    return run_table(Table(read_toml(path), str(path)), path.parent, folder, command, quick, execution)


def run_table(file: Table, base: Path, out: Path, command: str, quick: bool, execution: Execution) -> Outcome:
    """Run a study whose paths start from `base`."""
    output_folder.check(out, quick)
    if execution.time_limit is not None:
        checks.number("--time-limit", execution.time_limit, 0, above=True)
    rules = race.read_rules(file) if "race" in file else None
    with collected() as warnings:
        study = read_study(file, base, quick)
    study.notices.extend(warnings)
    with (
        Runner(executor(execution.jobs, execution.scheduler), execution.fresh) as runner,
        TemporaryDirectory() as temporary,
    ):
        runner.time_limit, staging = execution.time_limit or study.time_limit, Path(temporary)
        if rules:
            runs, curves, summary = race.hold(study, rules, runner, staging)
            outcome = Outcome(out, runs, curves, [], summary)
        else:
            outcome = _compare(study, runner, staging, out, as_released=command == COMPARE)
        write_csv(staging / "runs.csv", outcome.runs.assign(format_version=RUNS_VERSION))
        files.write_json(staging / "claims.json", outcome.claims)
        output_folder.publish(staging, out, _manifest(study, command, out, execution.time_limit))
    return outcome


def _compare(study: Study, runner: Runner, staging: Path, out: Path, as_released: bool) -> Outcome:
    """`as_released` keeps two things that `compare` has always given: a ranking in Markdown, and `competing`."""
    tuned = tuning.tune(study, runner)
    finished = comparing.make_runs(study, tuned, runner)
    results = comparing.tabulate(study, tuned, finished)
    summary, runs = write_report(results, staging), results.runs
    if as_released:
        summary, runs = (staging / "ranking.md").read_text("utf-8"), runs.assign(competing=runs.seconds_competing)
    if tuned.searches:
        files.write_json(staging / "tuned.json", tuned.as_json())
    if study.flag("keep_factors"):
        runs = runs.assign(factors=comparing.write_factors(finished, staging))
    if study.flag("choose_rank"):
        summary += f"\n{rank_report.write_ranks(study, runner, staging)}\n"
    if "consensus" in study.file:
        summary += f"\n{rank_report.write_consensus(study, runner, staging)}\n"
    return Outcome(out, runs, results.curves, list(results.claims), summary)


def _manifest(study: Study, command: str, out: Path, time_limit: float | None) -> dict[str, object]:
    sources = {title: data for posed in study.problems for title, data in posed.sources.items()}
    code = {
        _relative(path, study.folder): digest
        for reference in _references(study)
        for path, digest in reference.code.hashes().items()
    }
    return {
        "version": manifest.VERSION,
        "command": command,
        "options": {"quick": study.quick} | ({"time_limit": time_limit} if time_limit else {}),
        **provenance.environment(),
        "libraries": sorted({each.recipe.library for each in study.contestants if each.recipe.library}),
        "threads": THREADS,
        "seeds": list(study.seeds),
        "data": {title: {"sha256": data.sha256, "credit": data.credit} for title, data in sources.items()},
        "code": dict(sorted(code.items())),
        "study": to_json(study.file.content),
        "study_folder": {"from_here": _relative(study.folder, out), "from_command": _relative(study.folder, Path())},
    }


def _references(study: Study) -> Iterator[Reference]:
    functions = [each.function.reference for each in study.metrics if isinstance(each.function, UsersFunction)]
    candidates = [study.claims, *functions, *(each.recipe.maker for each in study.contestants)]
    return (each for each in candidates if isinstance(each, Reference))


def _relative(path: str | Path, start: Path) -> str:
    """A manifest is passed on, and so holds no absolute path. Windows has no path from one drive to another."""
    path, start = Path(path).resolve(), start.resolve()
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()


def recompute(folder: Path, out: Path, jobs: int, scheduler: str | None) -> None:
    """Run the study of a folder's manifest again, without stored runs, and write it to `out`."""
    recorded = manifest.read_manifest(folder)
    content = {key: from_json(value) for key, value in recorded["study"].items()}
    file, places = Table(content, f"The study in {folder / output_folder.MANIFEST}"), recorded["study_folder"]
    execution, first_error = Execution(True, jobs, scheduler, recorded["options"].get("time_limit")), None
    # The results may have been moved together with the study's files, or copied away from them.
    for base in dict.fromkeys([(folder / places["from_here"]).resolve(), Path(places["from_command"]).resolve()]):
        try:
            run_table(file, base, out, recorded["command"], recorded["options"]["quick"], execution)
            return
        except InputError as error:
            first_error = first_error or error
    raise InputError(f"{first_error} Run verify from the folder in which the study was run.")
