"""What a notebook works with: data, tuned settings, grids of runs, and a place for its figures and verdicts."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure
from scipy import sparse

from replication import datasets, reports
from replication.core import checks, files
from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.datasets import Dataset
from replication.experiments.folders import QUICK_NOTICE
from replication.experiments.paper.options import Options
from replication.experiments.paper.paper_file import FILE_NAME, Paper
from replication.experiments.runs.executors import executor
from replication.experiments.runs.loading import Reference
from replication.experiments.runs.runner import TIME_LIMIT, Runner, timing_warning
from replication.experiments.runs.specs import Spec, described
from replication.experiments.tuning import Tuned, TunedEntry
from replication.reports import evidence
from replication.reports.tables import markdown, markdown_table, write_csv

SYNTHETIC = "SYNTHETIC problems"
Size = TypeVar("Size")
Task = Callable[..., dict[str, Any]]


# The notebooks of one command run in one kernel, where they share their runs, workers and data.
_open_runners = ExitStack()


@cache
def _shared_runner(jobs: int, scheduler: str | None, fresh: bool, time_limit: float) -> Runner:
    return _open_runners.enter_context(Runner(executor(jobs, scheduler), fresh, time_limit))


def end_workers() -> None:
    """End the workers of all experiments in this process."""
    _shared_runner.cache_clear()
    _open_runners.close()


@cache
def _shared_data(source: str, nonnegative: bool, dense: bool) -> Dataset:
    data = datasets.catalogue.load_alone(source, nonnegative=nonnegative)
    if dense and sparse.issparse(data.matrix):
        return replace(data, matrix=checks.array(data.name, data.matrix, 2))
    return data


class Experiment:
    """One notebook's work.

    Parameters
    ----------
    name : str
        The notebook's name in paper.toml.
    paper : str or path, default "."
        The folder of that file. ``replicate figures --paper`` takes its place.
    options : Options, optional
        The default is what ``replicate figures`` was given. In Jupyter it is a full run on the paper's own data, which
        writes to results/notebooks.

    Examples
    --------
    >>> from pathlib import Path
    >>> from replication.experiments import Experiment
    >>> lines = ['title = "My paper"', "seeds = 3", "[experiments]", 'errors = ["figure_1"]']
    >>> _ = Path("paper.toml").write_text("\\n".join(lines))
    >>> experiment = Experiment("errors")
    >>> experiment.seeds, experiment.size(full=1000, quick=10)
    (range(0, 3), 1000)
    """

    def __init__(self, name: str, paper: str | os.PathLike[str] = ".", options: Options | None = None) -> None:
        self.name = name
        self.options = options or Options.from_environment()
        self.paper = Paper.read(Path(self.options.paper or paper))
        self._loaded_files: set[str] = set()
        self._figures: list[Mapping[str, object]] = []
        self._claims: list[Mapping[str, object]] = []
        self._grids: list[Mapping[str, object]] = []
        self._data_facts: dict[str, dict[str, object]] = {}
        self._machines: list[pd.DataFrame] = []
        reports.register_labels(self.paper.labels)
        for series, (colour, marker, dash) in self.paper.looks.items():
            pattern = dash if isinstance(dash, str) else (0, tuple(dash))
            reports.register_looks({series: (str(colour), str(marker), pattern)})

    def size(self, full: Size, quick: Size) -> Size:
        """Choose a size that suits the run.

        Parameters
        ----------
        full, quick : object
            The values for a full run and for ``--quick``.

        Returns
        -------
        object
            One of the two.
        """
        return quick if self.options.quick else full

    @property
    def seeds(self) -> range:
        return range(self.size(self.paper.seeds, self.paper.quick_seeds))

    @property
    def runner(self) -> Runner:
        options = self.options
        return _shared_runner(options.jobs, options.scheduler, options.fresh, options.time_limit or TIME_LIMIT)

    def load(self, name: str) -> Any:
        """Import a task, a solver or another object of the paper's folder.

        Parameters
        ----------
        name : str
            "file.py:name", or "file.py" for the whole module.

        Returns
        -------
        object
            What the name stands for.
        """
        reference = Reference.parse(name, self.paper.folder)
        # Importing a file a second time would part it from the tasks that have already been taken from it.
        unseen = tuple(each for each in reference.code.sources if each[1].path not in self._loaded_files)
        self._loaded_files.update(source.path for _, source in unseen)
        replace(reference.code, sources=unseen).install()
        return reference.target()

    def data(self, role: str) -> Dataset:
        """Load the data set that plays a role.

        Parameters
        ----------
        role : str
            A key under ``data`` in paper.toml.

        Returns
        -------
        Dataset
            The paper's default, or what ``--data`` has put in its place.
        """
        data = self._read(role, self.options.data.get(role))
        self._data_facts.setdefault(data.title, {"sha256": data.sha256, "credit": data.credit})
        return data

    def _read(self, role: str, source: str | None = None) -> Dataset:
        if role not in self.paper.data:
            raise InputError(f"{FILE_NAME} has no `data.{role}`. {suggestion(role, list(self.paper.data))}")
        entry, default = self.paper.data[role], self.paper.default_data[role]
        if source is None or source == default:
            source = default if default in datasets.NAMES else str(self.paper.folder / default)
        return _shared_data(source, entry.nonnegative, entry.dense)

    def tuned(self, role: str, rank: int) -> list[TunedEntry]:
        """The tuned settings for the matrix that plays this role, from `--settings` or else from the paper's file.

        A matrix on which nothing was tuned borrows the settings of the paper's default data, and the manifest says so.

        Parameters
        ----------
        role : str
            A key under ``data`` in paper.toml.
        rank : int
            The rank at which the solvers were tuned.

        Returns
        -------
        list of dict
            For each solver its name under "solver", and its "settings".
        """
        data = self.data(role)
        own = self._tuned_on(data, rank)
        entries = own or self._tuned_on(self._read(role), rank)
        if not entries:
            raise InputError(f"There are no tuned settings for {data.title} at rank {rank}. Run `replicate tune`.")
        facts = {"tuned_on": entries[0]["data"], "trials": entries[0].get("trials")}
        self._data_facts[data.title] |= facts | ({} if own else {"borrowed": True})
        return entries

    def _tuned_on(self, data: Dataset, rank: int) -> list[TunedEntry]:
        given = Tuned.read(Path(self.options.settings)).matching(data.sha256, rank) if self.options.settings else []
        if given or not self.paper.tuned:
            return given
        return Tuned.read(self.paper.folder / self.paper.tuned).matching(data.sha256, rank)

    def grid(self, task: Task, timed: bool = False, **arguments: object) -> pd.DataFrame:
        """Run a task for each combination of the arguments that are lists, ranges, or dicts from label to value.

        Parameters
        ----------
        task : callable
            A function of its arguments alone, which returns numbers and arrays by name.
        timed : bool, default False
            Only a timed grid keeps its seconds. Its runs go one at a time, so that they do not compete for the machine.
        **arguments
            Those of the task.

        Returns
        -------
        pandas.DataFrame
            A row for each run, with its arguments and what the task returned.
        """
        return self.run(self.specs(task, None, **arguments), timed)

    def specs(
        self, task: Task, columns_added: Mapping[str, object] | None = None, /, **arguments: object
    ) -> list[Spec]:
        """The runs of a grid, to be given to `run` together with others."""
        specs = []
        for choice in product(*map(_labelled_values, arguments.values())):
            labels = {name: label for name, (label, _) in zip(arguments, choice, strict=True)}
            values = {name: value for name, (_, value) in zip(arguments, choice, strict=True)}
            data = values.get("data")
            labels["data"] = data.title if isinstance(data, Dataset) else labels.get("data", SYNTHETIC)
            specs.append(Spec(task, values, {**labels, **(columns_added or {})}))
        self._grids.append(described({"task": task.__name__} | arguments))
        return specs

    def run(self, specs: Iterable[Spec], timed: bool = False) -> pd.DataFrame:
        """Seeds vary slowest, so that the runs that a comparison pairs are timed side by side."""
        by_seed = sorted(specs, key=lambda spec: cast(int, spec.labels.get("seed", 0)))
        try:
            runs = self.runner.run(by_seed, self.name, alone=timed)
        except KeyboardInterrupt:
            end_workers()  # On a cluster they would go on with their runs.
            raise
        if not timed:
            return runs.drop(columns="seconds", errors="ignore")
        self._machines.append(runs[["cpu", "threads", "competing"]])
        return runs

    def _timing_warning(self) -> str | None:
        return timing_warning(pd.concat(self._machines)) if self._machines else None

    def save(
        self, name: str, figure: Figure, table: pd.DataFrame, title: str, caption: str, *runs: pd.DataFrame
    ) -> None:
        """Write a figure as PDF, PNG and CSV, and show it.

        Parameters
        ----------
        name : str
            One of this notebook's figures in paper.toml.
        figure : matplotlib.figure.Figure
            The figure.
        table : pandas.DataFrame
            Its numbers. The name of a column that depends on the clock must begin with "seconds".
        title, caption : str
            The words above and below it.
        *runs : pandas.DataFrame
            The runs that it was made from, whose data the caption then names.
        """
        if name not in self.paper.experiments.get(self.name, ()):
            raise InputError(f"{FILE_NAME} lists no figure {name!r} for {self.name}. Add it under `experiments`.")
        data, out = _data_titles(runs), Path(self.options.out)
        warning = self._timing_warning() if any(str(column).startswith("seconds") for column in table) else None
        notes = [f"Data: {'; '.join(data)}."] if data else []
        solvers = set(table.get("solver", ()))
        notes += [caveat for solver, caveat in self.paper.caveats.items() if solver in title or solver in solvers]
        if warning:
            notes.append("Times are unreliable: see manifest.json.")
            print(f"Warning: {name}: {warning}", file=sys.stderr)
        caption, is_titled = " ".join([caption, *notes]), self.paper.figure_titles and not self.options.no_titles
        mark = QUICK_NOTICE if self.options.quick else ""
        reports.save(figure, out / name, title if is_titled else "", mark)
        write_csv(out / f"{name}.csv", table)
        self._figures.append({"name": name, "title": title, "caption": caption, "data": data, "warning": warning})
        self._write_record()
        display(Image(out / f"{name}.png", width=800), Markdown(markdown(caption)))

    def judge(self, claim_id: str, *inputs: object) -> None:
        """Apply the rule of a claim, and record and show the verdict.

        Parameters
        ----------
        claim_id : str
            The name of a function in the paper's file of claims.
        *inputs : object
            The arguments of that function.
        """
        functions = self.paper.claim_functions
        if claim_id.upper() not in functions:
            known = ", ".join(functions) or f"none, since {FILE_NAME} names no file of `claims`"
            raise InputError(f"There is no claim {claim_id!r}. The paper's claims are: {known}.")
        claim = self.load(f"{self.paper.claims}:{functions[claim_id.upper()]}")
        entry = claim.judged(_data_titles(inputs), *inputs)
        if (warning := self._timing_warning()) and any(finding["timed"] for finding in entry["findings"]):
            entry["evidence"] += f" {warning}"
            entry["remarks"].append("Times are unreliable, since runs competed for the machine or ran on several.")
        self._claims.append(entry)
        self._write_record()
        heading = f"**{markdown(claim.id)}: {evidence.verdict(entry)}.** {markdown(claim.statement)}"
        table = pd.DataFrame([row[:3] for row in evidence.rows(entry)], columns=evidence.HEADER)
        sentences = markdown(f"{evidence.summary(entry)} {evidence.scope(entry)}")
        display(Markdown(f"{heading}\n\n{sentences}\n\n{markdown_table(table)}"))

    def _write_record(self) -> None:
        """Write what `replicate figures` needs for this notebook's part of the manifest."""
        machines = pd.concat(self._machines).drop_duplicates().to_dict("records") if self._machines else []
        record = {"figures": self._figures, "claims": self._claims, "data": self._data_facts, "grids": self._grids}
        files.write_json(Path(self.options.out, f"{self.name}.record.json"), record | {"machines": machines})


def _labelled_values(argument: object) -> list[tuple[object, object]]:
    """The values that an argument of a grid takes, each after its label."""
    if isinstance(argument, dict):
        return list(argument.items())
    return [(value, value) for value in (argument if isinstance(argument, list | range) else [argument])]


def _data_titles(inputs: Iterable[object]) -> list[str]:
    tables = [each for each in inputs if isinstance(each, pd.DataFrame)]
    return list(dict.fromkeys(str(title) for table in tables for title in table.get("data", ())))
