"""What the [data.NAME] tables of all kinds of problem share: finding their files, and reading them."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from replication import datasets
from replication.core.errors import InputError
from replication.datasets import Dataset
from replication.datasets.downloads import local
from replication.experiments.analysis.results import ProblemFacts
from replication.experiments.problems.interface import Problem
from replication.experiments.toml_files import Model, OneOrMore


@dataclass(frozen=True)
class PosedProblem:
    problem: Problem
    facts: ProblemFacts
    sources: dict[str, Dataset]
    """The data behind it by title, for the manifest."""


class AbsentFile(InputError):
    """A study names a file that is not there."""


def find(folder: Path, name: str) -> Path:
    """A file beside the study, or else in the folder that REPLICATION_DATA names."""
    path = folder / Path(name).expanduser()
    if found := (path if path.exists() else local(name)):
        return Path(found)
    raise AbsentFile(f"{path} is neither a file nor a named data set. The names are: {', '.join(datasets.NAMES)}.")


def located(source: str, folder: Path) -> str:
    """A named data set or a file's path, with any settings that follow it."""
    name = source if (folder / source).exists() else datasets.catalogue.split_source(source)[0]
    return source if datasets.is_named(source) else f"{find(folder, name)}{source.removeprefix(name)}"


class DataEntry(Model):
    """All keys but the first say how a file is read."""

    optional: bool = False
    header: bool | None = None
    index: bool | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    variable: str | None = None
    sheet: Any = None
    drop: OneOrMore[Any] = []
    row_names: str | None = None
    column_names: str | None = None

    def posed(self, name: str, folder: Path) -> list[PosedProblem]:
        raise NotImplementedError

    def reading(self, folder: Path) -> dict[str, Any]:
        """The options of `datasets.load`."""
        reading = {key: getattr(self, key) for key in DataEntry.model_fields if key != "optional"}
        for key in ("row_names", "column_names"):  # Each is a file beside the study, or else a variable.
            if reading[key] and (folder / reading[key]).is_file():
                reading[key] = folder / reading[key]
        return reading

    def load(self, source: str, folder: Path, options: dict[str, Any]) -> Dataset:
        with self.naming_keys():
            data = datasets.load(located(source, folder), **options)
        print(data.summary(source), file=sys.stderr)
        return data

    @contextmanager
    def naming_keys(self) -> Iterator[None]:
        """A refusal that names an option also names the key that stands for it."""
        try:
            yield
        except InputError as error:
            words = dict.fromkeys(word.replace("-", "_") for word in re.findall(r"--(?:no-)?([\w-]+)", str(error)))
            if not (keys := [word for word in words if word in type(self).model_fields]):
                raise
            raise InputError(f"{error} In a study file, use the key `{'` or `'.join(keys)}` of this table.") from error
