"""The [solver.NAME] tables of a study file. A table gives one contestant for each point of its sweep or ablation."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from replication import peers
from replication.core.errors import InputError
from replication.core.solvers import Registry, Traits, traits
from replication.experiments.runs.loading import Recipe
from replication.experiments.studies.ranges import Settings, ladder
from replication.experiments.studies.toml_tables import Table
from replication.nmf.solvers import SOLVERS as NMF_SOLVERS
from replication.nqp.api import SOLVERS as QP_SOLVERS

KEYS = ("use", "set", "sweep", "ablate", "tune", "citation", "optional")
REGISTRIES: dict[str, Registry[object]] = {
    "nmf": Registry[object](NMF_SOLVERS.makers).extended(peers.NMF_PEERS),
    "qp": Registry[object](QP_SOLVERS.makers).extended(peers.QP_PEERS),
}
ARGUMENTS = {"nmf": ("problem", "W", "H", "rng"), "qp": ("problem", "x")}


@dataclass(frozen=True)
class Contestant:
    entry: str
    """The name of its table."""
    label: str
    """That name, with the settings that tell it from the table's other contestants."""
    recipe: Recipe
    declared: Traits
    citation: str | None
    ladders: Mapping[str, tuple[object, ...]]
    """The values to try for each setting that is tuned."""
    defaults: Settings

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


def written(settings: Mapping[str, object], separator: str = ",") -> str:
    """Settings as they follow a solver's name on the command line."""
    return separator.join(f"{name}={value}" for name, value in settings.items())


def contestants(name: str, table: Table, kind: str, folder: Path, tuning: bool) -> list[Contestant]:
    table.allow_only(KEYS)
    with table.at("use"):
        base = Recipe.parse(table.required_text("use", "mine.py:MySolver"), REGISTRIES[kind], folder)
    base = base.changed(table.table("set").content)
    sweep, ablate = table.table("sweep"), table.table("ablate")
    for setting in sweep.content:
        if not sweep.get(setting, list, []):
            raise sweep.mistake(setting, "the list is empty. Give the values to run.")
        if setting in dict(base.settings) or setting in ablate:
            raise sweep.mistake(setting, "this setting is also set or ablated. Give it in one place.")
    values = [sweep.get(setting, list, []) for setting in sweep.content]
    points = [dict(zip(sweep.content, choice, strict=True)) for choice in product(*values)]
    ablations = [{}, *({setting: value} for setting, value in ablate.content.items())]
    return [
        _contestant(name, table, kind, base, point | ablation, tuning) for point in points for ablation in ablations
    ]


def _contestant(name: str, table: Table, kind: str, base: Recipe, variation: Settings, tuning: bool) -> Contestant:
    recipe, given = base.changed(variation), _given_ladders(table)
    fixed = dict(recipe.settings)
    for setting in given.keys() & (fixed.keys() - table.table("ablate").content.keys()):
        raise table.table("tune").mistake(setting, "this setting is also set or swept. Give it in one place.")
    given = {setting: values for setting, values in given.items() if setting not in fixed}
    middle = {setting: values[len(values) // 2] for setting, values in given.items()}
    with table.at("use"), recipe.building() as build:
        try:
            solver, has_defaults = build(), True
        except InputError:  # A setting that is tuned needs no default.
            with _blaming_the_setting(table):
                solver, has_defaults = build(**middle), False
        _check_arguments(solver, kind)
        declared = traits(solver)
        if declared.restarted and "iterations" in fixed | given:
            raise table.mistake(None, "the budget decides this solver's `iterations`. Leave that setting out.")
        ladders = given
        if tuning and not isinstance(table.content.get("tune"), dict) and table.content.get("tune", True):
            with table.at():
                ladders = {key: ladder(each) for key, each in declared.search_ranges.items() if key not in fixed}
        if table.content.get("tune") is True and not declared.search_ranges:
            raise table.mistake("tune", "this solver declares no `search_ranges`. Give the ranges here.")
        defaults = {key: getattr(solver, key) for key in ladders if has_defaults and hasattr(solver, key)}
    label = f"{name} ({written(variation, ', ')})" if variation else name
    citation = table.get("citation", str, "") or declared.citation
    contestant = Contestant(name, label, recipe, declared, citation, ladders, defaults)
    for setting, values in given.items():
        others = (middle | defaults).items()
        if not any(contestant.accepts({**dict(others), setting: value}) for value in values):
            with table.table("tune").at(setting), recipe.building() as build:
                build(**{**dict(others), setting: values[0]})  # This raises the solver's own reason.
    return contestant


def _check_arguments(solver: object, kind: str) -> None:
    try:
        inspect.signature(solver.iterates).bind(*ARGUMENTS[kind])  # type: ignore[attr-defined]
    except TypeError as error:
        raise InputError(
            f'With problem = "{kind}", a solver needs the method iterates(self, {", ".join(ARGUMENTS[kind])}). '
            f"Give {type(solver).__name__} those arguments, or change the kind of problem."
        ) from error


@contextmanager
def _blaming_the_setting(table: Table) -> Iterator[None]:
    """Report a solver's refusal at the key of the first setting that it mentions."""
    try:
        yield
    except InputError as error:
        words = re.findall(r"\w+", str(error))
        groups = [
            table.table(key) for key in ("set", "sweep", "ablate", "tune") if isinstance(table.content.get(key), dict)
        ]
        group, setting = next(((each, word) for word in words for each in groups if word in each), (table, "use"))
        raise group.mistake(setting, str(error)) from error


def _given_ladders(table: Table) -> dict[str, tuple[object, ...]]:
    if isinstance(table.content.get("tune", False), bool):
        return {}
    tune, ladders = table.table("tune"), {}
    for setting, given in tune.content.items():
        with tune.at(setting):
            ladders[setting] = ladder(given)
    return ladders
