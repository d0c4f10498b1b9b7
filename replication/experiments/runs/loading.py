"""From a name such as "name:step=0.5" or "mine.py:Momentum:beta=0.5" to the object that it stands for."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce
from importlib import import_module, metadata
from pathlib import Path
from typing import TypeVar, cast

from replication.core.errors import InputError, MissingExtra
from replication.core.solvers import Registry, build, split_settings, suggestion, traits
from replication.experiments.runs import imports
from replication.experiments.runs.user_code import UserCode

SomeSolver = TypeVar("SomeSolver")
METHODS = {"solver": ("iterates", "clusters"), "term": ("value",)}  # What is built must have one of these.


@dataclass(frozen=True)
class Reference:
    """A module of the user's, or something in it."""

    code: UserCode
    module: str
    attribute: str

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> "Reference":
        """Read "path/file.py:name", "package.module:name" or "path/file.py". Paths start from `folder`."""
        where, _, attribute = (text, "", "") if text.endswith(".py") else text.rpartition(":")
        folder = folder.resolve()
        if not where.endswith(".py"):
            return cls(UserCode.read([where], [folder]), where, attribute)
        file = (folder / Path(where).expanduser()).resolve()
        if not file.is_file():
            raise InputError(f"{text} cannot be loaded, since there is no file {file}. Check the path.")
        if re.search(rb"^\s*from\s+\.", file.read_bytes(), re.MULTILINE):  # A relative import needs its package.
            package = [file.parent, *(each for each in file.parents if (each / "__init__.py").exists())][-1]
            module = ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
            return cls(UserCode.read([module], list(dict.fromkeys([package.parent, folder]))), module, attribute)
        module = file.stem.replace(".", "_")
        return cls(UserCode.read([module], list(dict.fromkeys([file.parent, folder])), file), module, attribute)

    def target(self) -> object:
        """Import the object. Its code must be active or installed."""
        try:
            module = import_module(self.module)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{self.module} cannot be loaded: {explain(error)}. Mend the module or its name."
            ) from error
        try:
            return reduce(getattr, self.attribute.split("."), module) if self.attribute else module
        except AttributeError as error:
            own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == self.module]
            raise InputError(
                f"{self.attribute} cannot be loaded, since {self.module} has no such name. "
                f"{suggestion(self.attribute, own) if own else 'Define it there.'}"
            ) from error

    @contextmanager
    def loaded(self) -> Iterator[object]:
        with self.code.active():
            yield self.target()


@dataclass(frozen=True)
class Recipe:
    """How to build a solver or a term. A run is given this, so that it builds a new one for itself."""

    name: str
    maker: Reference | Callable[..., object]
    settings: tuple[tuple[str, object], ...] = ()
    library: str | None = None
    """The name and version of the library behind a peer, so that an upgrade changes the keys of its runs."""
    noun: str = "solver"

    @classmethod
    def parse(cls, text: str, registry: Registry[SomeSolver], folder: Path = Path(), noun: str = "solver") -> "Recipe":
        name, settings = split_settings(text)
        if name.endswith(".py"):
            raise InputError(f"{name} names a file, but no {noun} in it. Write {name}:Class.")
        if ":" in name:
            return cls(Path(name).name, Reference.parse(name, folder), noun=noun).changed(settings)
        if name.lower() not in registry:
            raise InputError(f"There is no {noun} {name!r}. {suggestion(name, list(registry))} Or give file.py:Class.")
        library = traits(registry[name]()).library
        version = f"{library} {metadata.version(library)}" if library else None
        return cls(name.lower(), registry[name], library=version, noun=noun).changed(settings)

    def changed(self, settings: Mapping[str, object]) -> "Recipe":
        return replace(self, settings=tuple(sorted((dict(self.settings) | dict(settings)).items())))

    @contextmanager
    def building(self) -> Iterator[Callable[..., object]]:
        """A function that builds the solver, with any further settings. The solver is for use within the block."""
        with self.maker.loaded() if isinstance(self.maker, Reference) else nullcontext(self.maker) as maker:
            yield partial(self._build, maker)

    def _build(self, maker: object, /, **further: object) -> object:
        settings = dict(self.settings) | further
        methods = METHODS[self.noun]
        is_solver_already = hasattr(maker, methods[0]) and not isinstance(maker, type)
        if is_solver_already and settings:
            raise InputError(f"{self.name} is an object, which takes no settings. Name its class instead.")
        try:
            solver = maker if is_solver_already or not callable(maker) else build(maker, settings, self.name)
        except (InputError, MissingExtra):
            raise
        except Exception as error:
            raise InputError(
                f"The {self.noun} {self.name} cannot be loaded: {explain(error)}. Check its settings, and give a "
                "value to each one that has no default."
            ) from error
        if not any(callable(getattr(solver, method, None)) for method in methods):
            raise InputError(f"{self.name} has no `{methods[0]}` method. Give it one, or name another class.")
        return solver


def solver(text: str, registry: Registry[SomeSolver]) -> SomeSolver:
    """The solver that a command names, for use in this process."""
    recipe = Recipe.parse(text, registry)
    if not isinstance(recipe.maker, Reference):
        return cast(SomeSolver, recipe._build(recipe.maker))
    recipe.maker.code.install()
    return cast(SomeSolver, recipe._build(recipe.maker.target()))


def explain(error: BaseException) -> str:
    """An error with its place: the last line of the user's code that led to it, or else the very last line."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith("<")]
    frames = [each for each in frames if not imports.is_installed(each.filename)] or frames
    description = f"{type(error).__name__}: {error}"
    if not frames or isinstance(error, SyntaxError) or frames[-1].filename == __file__:
        return description
    return f"{description} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
