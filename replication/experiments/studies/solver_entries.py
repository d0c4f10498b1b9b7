"""The [solver.NAME] tables of a study file. A table gives one contestant for each point of its sweep or ablation."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from replication.core.errors import InputError
from replication.core.solvers import Traits, traits
from replication.experiments.runs.loading import Recipe, Reference
from replication.experiments.studies.kinds import Kind
from replication.experiments.studies.schema import SolverEntry
from replication.experiments.toml_files import Mistake, at
from replication.experiments.tuning.ladders import Ladder, ladder
from replication.experiments.tuning.search import Settings


@dataclass(frozen=True)
class Contestant:
    entry: str
    """The name of its table."""
    label: str
    """That name, with the settings that tell it from the table's other contestants."""
    recipe: Recipe
    declared: Traits
    citation: str | None
    ladders: Mapping[str, Ladder]
    """The values to try for each setting that is tuned."""
    defaults: Settings
    parent: str | None = None
    """For an ablation, the label of the contestant whose tuned settings it keeps."""

    @property
    def references(self) -> list[Reference]:
        """The user's own code that it runs."""
        return [self.recipe.maker] if isinstance(self.recipe.maker, Reference) else []

    @property
    def fixed(self) -> Settings:
        return dict(self.recipe.settings)

    @property
    def settings_beyond_label(self) -> Settings:
        shown = re.findall(r"(\w+)=", self.label)
        return {name: value for name, value in self.recipe.settings if name not in shown}

    def accepts(self, settings: Settings) -> bool:
        try:
            with self.recipe.building() as build:
                build(**settings)
        except InputError:
            return False
        return True

    def caveat(self, settings: Settings) -> str | None:
        if not self.accepts(settings):
            return self.declared.caveat
        with self.recipe.building() as build:
            return traits(build(**settings)).caveat


def written(settings: Mapping[str, object], separator: str = ",") -> str:
    """Settings as they follow a solver's name on the command line."""
    return separator.join(f"{name}={value}" for name, value in settings.items())


def contestants(name: str, entry: SolverEntry, kind: Kind, folder: Path, is_tuned: bool) -> list[Contestant]:
    with at("use"):
        base = Recipe.parse(entry.use, kind.solvers, folder).changed(entry.set)
    for setting, values in entry.sweep.items():
        if not values:
            raise Mistake("the list is empty. Give the values to run.", "sweep", setting)
        if setting in dict(base.settings) or setting in entry.ablate:
            raise Mistake("this setting is also set or ablated. Give it in one place.", "sweep", setting)
    points = [dict(zip(entry.sweep, choice, strict=True)) for choice in product(*entry.sweep.values())]
    found = []
    for point in points:
        found.append(parent := _contestant(name, entry, kind, base, point, is_tuned))
        for setting, value in entry.ablate.items():
            ablation = _contestant(name, entry, kind, base, point | {setting: value}, is_tuned)
            found.append(ablation if entry.retune else replace(ablation, ladders={}, parent=parent.label))
    return found


def _contestant(
    name: str, entry: SolverEntry, kind: Kind, base: Recipe, variation: Settings, is_tuned: bool
) -> Contestant:
    recipe, given = base.changed(variation), _given_ladders(entry)
    fixed = dict(recipe.settings)
    if twice := sorted(given.keys() & (fixed.keys() - entry.ablate.keys())):
        raise Mistake("this setting is also set or swept. Give it in one place.", "tune", twice[0])
    given = {setting: values for setting, values in given.items() if setting not in fixed}
    middle = {setting: values.middle for setting, values in given.items()}
    with _blaming_the_setting(entry), recipe.building() as build:
        try:
            solver, has_defaults = build(), True
        except InputError:  # A setting that is tuned needs no default.
            solver, has_defaults = build(**middle), False
        declared = traits(solver)
    with at("use"):
        _check_arguments(solver, kind)
    if declared.restarted and "iterations" in fixed | given:
        raise Mistake("the budget decides this solver's `iterations`. Leave that setting out.")
    if entry.tune is True and not declared.search_ranges:
        raise Mistake("this solver declares no `search_ranges`. Give the ranges here.", "tune")
    ladders = given
    if is_tuned and entry.tune in (None, True):
        ranges = {key: each for key, each in declared.search_ranges.items() if key not in fixed}
        ladders = {key: ladder(each, _is_our_range(solver, key, each)) for key, each in ranges.items()}
    defaults = {key: getattr(solver, key) for key in ladders if has_defaults and hasattr(solver, key)}
    label = f"{name} ({written(variation, ', ')})" if variation else name
    contestant = Contestant(name, label, recipe, declared, entry.citation or declared.citation, ladders, defaults)
    for setting, values in given.items():
        if not any(contestant.accepts(middle | defaults | {setting: value}) for value in values.given):
            with at("tune", setting), recipe.building() as build:
                build(**middle | defaults | {setting: values.given[0]})  # This raises the solver's own reason.
    return contestant


def _is_our_range(solver: object, setting: str, given: object) -> bool:
    """Whether one of our classes declares this very range. A user's own range is never widened."""
    ours = (each for each in type(solver).__mro__ if each.__module__.startswith("replication."))
    return any(vars(each).get("search_ranges", {}).get(setting) == given for each in ours)


def _check_arguments(solver: object, kind: Kind) -> None:
    try:
        inspect.signature(solver.iterates).bind(*kind.arguments_of_solver)  # type: ignore[attr-defined]
    except TypeError as error:
        raise InputError(
            f'With problem = "{kind.name}", a solver needs the method iterates(self, '
            f"{', '.join(kind.arguments_of_solver)}). Give {type(solver).__name__} those arguments, or change the "
            "kind of problem."
        ) from error


@contextmanager
def _blaming_the_setting(entry: SolverEntry) -> Iterator[None]:
    """Report a solver's refusal at the key of the first setting that it mentions, or else at `use`."""
    try:
        yield
    except InputError as error:
        groups = {
            key: each for key in ("set", "sweep", "ablate", "tune") if isinstance(each := getattr(entry, key), dict)
        }
        named = ((key, word) for word in re.findall(r"\w+", str(error)) for key in groups if word in groups[key])
        raise Mistake(str(error), *next(named, ("use",))) from error


def _given_ladders(entry: SolverEntry) -> dict[str, Ladder]:
    if not isinstance(entry.tune, bool | dict | None):
        raise Mistake(f"{entry.tune!r} is not what this key takes. Give true, false or a table of ranges.", "tune")
    ladders = {}
    for setting, given in entry.tune.items() if isinstance(entry.tune, dict) else ():
        with at("tune", setting):
            ladders[setting] = ladder(given)
    return ladders
