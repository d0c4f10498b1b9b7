"""A paper's folder, as its paper.toml describes it."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import pydantic

from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.experiments.runs.loading import Reference
from replication.experiments.toml_files import Count, Mistake, Model, read_toml, within
from replication.experiments.verdicts import claims_in

FILE_NAME = "paper.toml"
RESERVED_ROLES = (
    "quick",
    "settings",
    "paper",
    "--no-titles",
)  # A manifest keeps these options beside the roles of the data.


class Role(Model):
    """The default data set for a role, and whether any in that role must be nonnegative or made dense."""

    source: str
    nonnegative: bool = False
    dense: bool = False


class Paper(Model):
    """The keys of paper.toml. Paths are relative to its `folder`."""

    _folder: Path

    title: Annotated[str, pydantic.Field(min_length=1)]
    experiments: Annotated[dict[str, list[str]], pydantic.Field(min_length=1)]
    """The name of each notebook, in the order in which they run, with the names of the figures that it draws."""
    notebooks: list[str] = ["."]
    """The folders in which a notebook is looked for."""
    citation: str = ""
    """The paper's key in the references.bib beside paper.toml."""
    note: str = ""
    """Sentences for the top of the gallery."""
    claims: str = ""
    """The file with a function for each claim."""
    article: str = ""
    """The Typst file with the text of an article on the results."""
    further_results: list[str] = []
    """The folders of results that other commands write, and on which that article draws if they exist."""
    on_request: bool = False
    """Whether it runs only when its folder is named, as suits a paper whose data must be downloaded."""
    figure_titles: bool = True
    seeds: Count = 10
    quick_seeds: Count = 3
    data: dict[str, Role] = {}
    tuned: str = ""
    """The file of tuned settings."""
    tuning: str = ""
    """The function that `replicate tune` calls, as "file.py:name"."""
    looks: dict[str, list[str | list[float]]] = {}
    """The colour, marker and dash of each series."""
    labels: dict[str, str] = {}
    """What a column of a table is called in a figure."""
    caveats: dict[str, str] = {}
    """For a solver's name, a sentence that goes into the caption of each figure which shows that solver."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        with within(folder / FILE_NAME):
            paper = cls.of(read_toml(folder / FILE_NAME, f"Give the folder of a {FILE_NAME}."))
            paper._folder = folder.resolve()
            paper._check_values()
        return paper

    def _check_values(self) -> None:
        for name in (*self.experiments, *self.figures):
            if not re.fullmatch(r"\w[\w-]*", name):
                raise Mistake(f"{name!r} cannot name a file. Use letters, digits, _ and -.", "experiments")
        if reserved := [role for role in self.data if role in RESERVED_ROLES]:
            raise Mistake("this is the name of an option. Give the role another name.", "data", reserved[0])
        for name, look in self.looks.items():
            if len(look) != 3:
                raise Mistake('give a colour, a marker and a dash, such as ["#0072B2", "o", "--"].', "looks", name)
        for key, name in (("claims", self.claims), ("article", self.article)):
            if name and not (self.folder / name).is_file():
                raise Mistake(f"it names {name}, which is not a file in that folder.", key)
        if self.tuning and not self.tuned:
            raise Mistake('it needs a file for its outcome. Add tuned = "tuned.json".', "tuning")

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def figures(self) -> list[str]:
        return [figure for figures in self.experiments.values() for figure in figures]

    @property
    def default_data(self) -> dict[str, str]:
        return {role: entry.source for role, entry in self.data.items()}

    @property
    def references(self) -> list[Path]:
        return list(self.folder.glob("references.bib"))

    def notebook(self, name: str) -> Path:
        for folder in self.notebooks:
            if (path := self.folder / folder / f"{name}.py").is_file():
                return path
        raise InputError(
            f"{self.folder / FILE_NAME} lists the experiment {name}, but there is no {name}.py in "
            f"{' or '.join(self.notebooks)}. Write that notebook, or name its folder in `notebooks`."
        )

    @cached_property
    def claim_functions(self) -> dict[str, str]:
        """The name of each claim's function by the claim's id, in the order of the file."""
        if not self.claims:
            return {}
        with Reference.parse(self.claims, self.folder).loaded() as module:
            return {claim.id: name for name, claim in claims_in(module).items()}


def discover(parent: Path) -> list[Paper]:
    """The papers in the folders under `parent` that are not `on_request`, in the order of those folders' names."""
    papers = [Paper.read(path.parent) for path in sorted(parent.glob(f"*/{FILE_NAME}"))]
    return [paper for paper in papers if not paper.on_request]


def select(papers: Sequence[Paper], names: Sequence[str]) -> dict[str, Paper]:
    """The experiments that have these names or draw these figures, each with its paper. No name selects them all."""
    experiments = [name for paper in papers for name in paper.experiments]
    figures = [name for paper in papers for name in paper.figures]
    claims = [name for paper in papers for name in paper.claim_functions]
    for kind, used in (("experiments", experiments), ("figures", figures), ("claims", claims)):
        if repeated := [name for name in used if used.count(name) > 1]:
            raise InputError(f"Two {kind} are called {repeated[0]}. Rename one of them.")
    known = list(dict.fromkeys(experiments + figures))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no figure or notebook {unknown[0]!r}. {suggestion(unknown[0], known)}")
    return {
        name: paper
        for paper in papers
        for name, drawn in paper.experiments.items()
        if not names or {name, *drawn} & set(names)
    }
