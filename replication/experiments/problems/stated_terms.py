"""The terms of an objective as a study states them: recipes among the options of `factorize`, built for each run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.experiments.runs.loading import Recipe

Options = Mapping[str, Any]


def recipes(options: Options) -> dict[str, Recipe]:
    """Each term, the loss too if that is one, by the name that stands before its settings: "graph" or "Smooth"."""
    stated = [options.get("loss"), *options.get("terms", ())]
    return {each.name.rpartition(":")[2]: each for each in stated if isinstance(each, Recipe)}


def settings(options: Options) -> dict[str, Any]:
    """The settings that are given, under names such as "graph.weight"."""
    return {f"{term}.{name}": value for term, recipe in recipes(options).items() for name, value in recipe.settings}


def with_settings(options: Options, dotted: Mapping[str, Any]) -> dict[str, Any]:
    known = recipes(options)
    changed = {recipe.name: recipe for recipe in known.values()}
    for key, value in dotted.items():
        term, _, setting = key.partition(".")
        if term not in known:
            raise InputError(
                f"{key} is a setting of the term {term}, which this entry lacks. {suggestion(term, [*known])}"
            )
        changed[known[term].name] = changed[known[term].name].changed({setting: value})
    return _replaced(options, lambda recipe: changed[recipe.name])


@contextmanager
def built(options: Options) -> Iterator[dict[str, Any]]:
    """The options with a `Term` for each recipe, for use within the block."""
    with ExitStack() as stack:
        yield _replaced(options, lambda recipe: stack.enter_context(recipe.building())())


def _replaced(options: Options, replacement: Callable[[Recipe], object]) -> dict[str, Any]:
    changed = dict(options)
    if isinstance(options.get("loss"), Recipe):
        changed["loss"] = replacement(options["loss"])
    if "terms" in options:
        changed["terms"] = tuple(map(replacement, options["terms"]))
    return changed
