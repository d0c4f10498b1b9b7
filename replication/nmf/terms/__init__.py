"""Our terms, with a file for each. A class here is found by its `name`, so a new one needs no other change."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module

from replication.core.errors import InputError
from replication.core.solvers import build, split_settings, suggestion
from replication.nmf.term import Term, settings_as_text

TERMS: dict[str, type[Term]] = {
    vars(member)["name"]: member
    for module in pkgutil.iter_modules(__path__)
    for member in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(member, type) and issubclass(member, Term) and "name" in vars(member)
}


def as_term(given: object) -> Term:
    """The term behind an object, a class, a name, or a name with settings such as "graph:weight=10,neighbours=7"."""
    if isinstance(given, str):
        name, settings = split_settings(given)
        if name.lower() not in TERMS:
            raise InputError(f"There is no term {name!r}. {suggestion(name, list(TERMS))}")
        return build(TERMS[name.lower()], settings, name)
    if isinstance(given, type) and issubclass(given, Term):
        try:
            return given()
        except TypeError as error:
            raise InputError(f"{given.__name__} cannot be made ({error}). Give an instance of it.") from error
    if not isinstance(given, Term):
        raise InputError(f"{given!r} is not a term. Subclass nmf.Term, or choose from: {', '.join(TERMS)}.")
    return given


def as_terms(given: object) -> tuple[Term, ...]:
    """The terms that are added to a loss. A single one need not be in a list."""
    listed = () if given is None else given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    terms = tuple(map(as_term, listed))
    if losses := [describe(term) for term in terms if term.is_loss]:
        raise InputError(f"{losses[0]} is a loss, and takes the place of squared error. Give it as loss, not in terms.")
    return terms


def names_a_term(given: object) -> bool:
    """Whether `as_term` is the one to read this, where it could also be the name or the β of a divergence."""
    if isinstance(given, str):
        return split_settings(given)[0].lower() in TERMS
    return isinstance(given, Term) or (isinstance(given, type) and issubclass(given, Term))


def describe(term: Term) -> str:
    """One of ours as `as_term` reads it, "graph:weight=10,neighbours=5", and any other as "Smooth(weight=2)"."""
    settings = settings_as_text(term)
    name = next((name for name, ours in TERMS.items() if type(term) is ours), None)
    if name is None:
        return f"{type(term).__name__}({', '.join(settings)})"
    return f"{name}:{','.join(settings)}" if settings else name
