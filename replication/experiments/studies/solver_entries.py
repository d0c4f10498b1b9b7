"""The [solver.NAME] tables of a study file. A table gives one contestant for each point of its sweep or ablation."""

import inspect
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from pathlib import Path

from replication.core.errors import InputError
from replication.core.solvers import traits
from replication.experiments.runs.loading import Recipe
from replication.experiments.studies.contestants import Contestant, written
from replication.experiments.studies.kinds import Kind
from replication.experiments.studies.schema import SolverEntry
from replication.experiments.toml_files import Mistake, at, at_mentioned
from replication.experiments.tuning.ladders import Ladder, ladder
from replication.experiments.tuning.search import Settings


def contestants(
    name: str, entry: SolverEntry, kind: Kind, folder: Path, is_tuned: bool, tunes_terms: bool
) -> list[Contestant]:
    """With `is_tuned` a solver brings its own ranges, and with `tunes_terms` a term does too."""
    with at("use"):
        base = Contestant(name, name, Recipe.parse(entry.use, kind.solvers, folder))
    base = replace(base, options=entry.options(folder), normalize=tuple(entry.normalize))
    with at("set"):
        base = base.changed(entry.set)
    for setting, values in entry.sweep.items():
        if not values:
            raise Mistake("the list is empty. Give the values to run.", "sweep", setting)
        if setting in base.fixed or setting in entry.ablate:
            raise Mistake("this setting is also set or ablated. Give it in one place.", "sweep", setting)

    def varied(variation: Settings) -> Contestant:
        with _blaming_the_setting(entry):
            contestant = base.changed(variation)
        label = f"{name} ({written(variation, ', ')})" if variation else name
        return _with_ladders(replace(contestant, label=label), entry, kind, is_tuned, tunes_terms)

    found = []
    for choice in product(*entry.sweep.values()):
        point = dict(zip(entry.sweep, choice, strict=True))
        found.append(parent := replace(varied(point), point=point))
        for setting, value in entry.ablate.items():
            ablation = varied(point | {setting: value})
            found.append(ablation if entry.retune else replace(ablation, ladders={}, parent=parent.label))
    return found


def _with_ladders(
    contestant: Contestant, entry: SolverEntry, kind: Kind, is_tuned: bool, tunes_terms: bool
) -> Contestant:
    given, fixed = _given_ladders(entry), contestant.fixed
    if twice := sorted(given.keys() & (fixed.keys() - entry.ablate.keys())):
        raise Mistake("this setting is also set or swept. Give it in one place.", "tune", twice[0])
    given = {setting: values for setting, values in given.items() if setting not in fixed}
    middle = {setting: values.middle for setting, values in given.items()}
    has_defaults = contestant.accepts({})  # A setting that is tuned needs no default.
    with _blaming_the_setting(entry):
        parts = contestant.changed({} if has_defaults else middle).built()
    solver, declared = parts[""], traits(parts[""])
    only_clusters = not hasattr(solver, "iterates")
    if not only_clusters:
        with at("use"):
            _check_arguments(solver, kind)
    if declared.restarted and "iterations" in fixed | given:
        raise Mistake("the budget decides this solver's `iterations`. Leave that setting out.")

    own = _own_ladders(parts if tunes_terms else {"": solver})
    if entry.tune is True and not own:
        raise Mistake("this solver declares no `search_ranges`. Give the ranges here.", "tune")
    ladders = {key: own[key] for key in own if key not in fixed} if is_tuned and entry.tune in (None, True) else given
    defaults = _defaults(parts, ladders) if has_defaults else {}
    for setting, values in given.items():
        if not any(contestant.accepts(middle | defaults | {setting: value}) for value in values.given):
            with at("tune", setting):  # This raises the solver's own reason.
                contestant.changed(middle | defaults | {setting: values.given[0]}).built()
    return replace(contestant, declared=declared, only_clusters=only_clusters, ladders=ladders, defaults=defaults)


def _own_ladders(parts: Mapping[str, object]) -> dict[str, Ladder]:
    return {
        prefix + setting: ladder(given, _is_our_range(part, setting, given))
        for prefix, part in parts.items()
        for setting, given in traits(part).search_ranges.items()
    }


def _defaults(parts: Mapping[str, object], names: Iterable[str]) -> Settings:
    return {
        name: getattr(part, name.removeprefix(prefix))
        for name, (prefix, part) in product(names, parts.items())
        if name.startswith(prefix) and hasattr(part, name.removeprefix(prefix))
    }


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


def _blaming_the_setting(entry: SolverEntry) -> AbstractContextManager[None]:
    """Report a solver's refusal at the key of the first setting that it mentions, or else at `use`."""
    places: dict[str, tuple[str, ...]] = {}
    for key in ("set", "sweep", "ablate", "tune"):
        for name in settings if isinstance(settings := getattr(entry, key), dict) else ():
            places.setdefault(name.rpartition(".")[2], (key, name))
    return at_mentioned(places, "terms" if entry.terms else "use")


def _given_ladders(entry: SolverEntry) -> dict[str, Ladder]:
    if not isinstance(entry.tune, bool | dict | None):
        raise Mistake(f"{entry.tune!r} is not what this key takes. Give true, false or a table of ranges.", "tune")
    ladders = {}
    for setting, given in entry.tune.items() if isinstance(entry.tune, dict) else ():
        with at("tune", setting):
            ladders[setting] = ladder(given)
    return ladders
