"""A paper's folder, as its paper.toml describes it."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin

from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.experiments.runs.loading import Reference
from replication.experiments.verdicts import claims_in

FILE_NAME = "paper.toml"
NAME = re.compile(r"\w[\w-]*")  # Experiments and figures give their names to files.
RESERVED_ROLES = ("quick", "settings", "paper")  # A manifest keeps these options beside the roles of the data.
LOADING_OPTIONS = ("nonnegative", "dense")


@dataclass(frozen=True)
class Paper:
    """Each field but `folder` is a key of paper.toml. Paths are relative to the folder."""

    folder: Path
    title: str
    experiments: dict[str, list[str]]
    """The name of each notebook, in the order in which they run, with the names of the figures that it draws."""
    notebooks: list[str] = field(default_factory=lambda: ["."])
    """The folders in which a notebook is looked for."""
    citation: str = ""
    """The paper's key in the references.bib beside paper.toml."""
    note: str = ""
    """Sentences for the top of the gallery."""
    claims: str = ""
    """The file with a function for each claim."""
    article: str = ""
    """The Typst file with the text of an article on the results."""
    further_results: list[str] = field(default_factory=list)
    """The folders of results that other commands write, and on which that article draws if they exist."""
    on_request: bool = False
    """Whether it runs only when its folder is named, as suits a paper whose data must be downloaded."""
    seeds: int = 10
    quick_seeds: int = 3
    data: dict[str, dict[str, str | bool]] = field(default_factory=dict)
    """For each role that a data set plays, its default `source`, and whether it must be `nonnegative` or `dense`."""
    tuned: str = ""
    """The file of tuned settings."""
    tuning: str = ""
    """The function that `replicate tune` calls, as "file.py:name"."""
    looks: dict[str, list[str | list[float]]] = field(default_factory=dict)
    """The colour, marker and dash of each series."""
    labels: dict[str, str] = field(default_factory=dict)
    """What a column of a table is called in a figure."""
    caveats: dict[str, str] = field(default_factory=dict)
    """For a solver's name, a sentence that goes under each figure which shows that solver."""

    @classmethod
    def read(cls, folder: Path) -> "Paper":
        path = folder / FILE_NAME
        try:
            content = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path} cannot be read ({error.strerror}). Give the folder of a {FILE_NAME}.") from error
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML ({error}). Mend it there.") from error
        if mistake := _mistake_in_keys(content):
            raise InputError(f"{path}: {mistake}")
        paper = cls(folder.resolve(), **content)
        if mistake := paper._mistake_in_values():
            raise InputError(f"{path}: {mistake}")
        return paper

    def _mistake_in_values(self) -> str | None:
        for name in (*self.experiments, *self.figures):
            if not NAME.fullmatch(name):
                return f"{name!r} in `experiments` cannot name a file. Use letters, digits, _ and -."
        if min(self.seeds, self.quick_seeds) < 1:
            return "`seeds` and `quick_seeds` must be at least 1."
        for role, entry in self.data.items():
            if role in RESERVED_ROLES:
                return f"`data.{role}` has the name of an option. Give the role another name."
            if not isinstance(entry.get("source"), str):
                return f"`data.{role}` has no `source`. Give the name of a data set or a file."
            for key in entry.keys() - {"source", *LOADING_OPTIONS}:
                return f"`data.{role}` has no key {key!r}. {suggestion(key, ['source', *LOADING_OPTIONS])}"
        for name, look in self.looks.items():
            if len(look) != 3:
                return f'`looks.{name}` needs a colour, a marker and a dash, such as ["#0072B2", "o", "--"].'
        for key, name in (("claims", self.claims), ("article", self.article)):
            if name and not (self.folder / name).is_file():
                return f"`{key}` names {name}, which is not a file in that folder."
        if self.tuning and not self.tuned:
            return '`tuning` needs a file for its outcome. Add tuned = "tuned.json".'
        return None

    @property
    def figures(self) -> list[str]:
        return [figure for figures in self.experiments.values() for figure in figures]

    @property
    def default_data(self) -> dict[str, str]:
        return {role: str(entry["source"]) for role, entry in self.data.items()}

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

    def claim_functions(self) -> dict[str, str]:
        """The name of each claim's function by the claim's id, in the order of the file."""
        if not self.claims:
            return {}
        with Reference.parse(self.claims, self.folder).loaded() as module:
            return {claim.id: name for name, claim in claims_in(module).items()}


def _mistake_in_keys(content: Mapping[str, object]) -> str | None:
    types = {each.name: each.type for each in fields(Paper) if each.name != "folder"}
    for key, value in content.items():
        if key not in types:
            return f"there is no key {key!r}. {suggestion(key, list(types))}"
        if not _has_type(value, types[key]):
            words: dict[object, str] = {str: "a string", int: "a whole number", bool: "true or false"}
            wanted = words.get(types[key], f"a value of the form {types[key]}")
            return f"`{key}` is {value!r}. Give {wanted}."
    for key in ("title", "experiments"):
        if not content.get(key):
            return f"`{key}` is missing or empty. Add it."
    return None


def _has_type(value: object, kind: object) -> bool:
    """Whether a TOML value fits the annotation of a field."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_has_type(value, part) for part in parts)
    if origin is dict:
        return isinstance(value, dict) and all(_has_type(each, parts[1]) for each in value.values())
    if origin is list:
        return isinstance(value, list) and all(_has_type(each, parts[0]) for each in value)
    return type(value) is kind or (kind is float and type(value) is int)


def discover(parent: Path) -> list[Paper]:
    """The papers in the folders under `parent` that are not `on_request`, in the order of those folders' names."""
    papers = [Paper.read(path.parent) for path in sorted(parent.glob(f"*/{FILE_NAME}"))]
    return [paper for paper in papers if not paper.on_request]


def select(papers: Sequence[Paper], names: Sequence[str]) -> dict[str, Paper]:
    """The experiments that have these names or draw these figures, each with its paper. No name selects them all."""
    experiments = [name for paper in papers for name in paper.experiments]
    figures = [name for paper in papers for name in paper.figures]
    claims = [name for paper in papers for name in paper.claim_functions()]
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
