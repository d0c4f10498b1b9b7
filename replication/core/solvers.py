"""The contract of a solver, and the registry that maps names to solvers."""

import ast
import difflib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, ParamSpec, Protocol, TypeVar, cast

from replication.core import checks
from replication.core.errors import InputError

Start = ParamSpec("Start")
Iterate_co = TypeVar("Iterate_co", covariant=True)
SomeSolver = TypeVar("SomeSolver")
# The values to try for each setting: a list of choices, or {"low": …, "high": …} with optional "log" and "integer".
SearchRanges = Mapping[str, Sequence[object] | Mapping[str, float]]


class Solver(Protocol[Start, Iterate_co]):
    """An object whose attributes are its settings, and whose one method yields iterates.

    A solver holds no clock, stopping rule or score, since the driver has those. It may also declare any of the
    attributes of `Traits`.
    """

    def iterates(self, *start: Start.args, **options: Start.kwargs) -> Iterator[Iterate_co]:
        """Take the problem and a start, and yield the point after each iteration."""


@dataclass(frozen=True)
class Traits:
    """Everything that a solver may declare about itself, with the value that holds if it is silent."""

    monotone: bool = False
    """The objective never rises. `check_solver` tests this claim."""
    may_rise: Callable[..., bool] | None = None
    """A method that is true for the problems on which `monotone` is not claimed."""
    accepts_mask: bool = False
    """It can leave out the missing entries of V."""
    accepts_loss: bool | str | float | Sequence[str | float] = False
    """True if it can minimise every β-divergence, or the losses that it can. Otherwise it takes only squared error."""
    accepts_penalty: bool = False
    """It can add L1 and L2 penalties on W and H to the loss."""
    accepts_fixed_W: bool = False
    """It can leave the first columns of W as they are."""
    accepts_sum_to_one: bool = False
    """It can keep the sum of each column of H at 1."""
    accepts_terms: bool = False
    """It can minimise any sum of terms, also where one of them is the loss. It reads their parts from the problem."""
    accepts_weights: bool = False
    """It can give each entry of V a weight of its own in the loss."""
    accepts_signed_W: bool = False
    """It can let V and W have either sign."""
    accepts_equality: bool = False
    """It can keep an equality constraint."""
    accepts_several_equalities: bool = False
    """It can keep any number of them."""
    accepts_lower: bool = False
    """It can keep lower bounds other than zero."""
    accepts_sparse: bool = False
    """It takes a QP's sparse A as it is. Otherwise A is made dense for it."""
    accepts_operator: bool = False
    """It needs only products with a QP's A."""
    starts_at_zero: bool = False
    """Its default start is zero, rather than a positive point."""
    check: Callable[..., None] | None = None
    """A method that raises `InputError` if it is given a problem outside the solver's conditions."""
    citation: str | None = None
    """The BibTeX key of its paper."""
    caveat: str | None = None
    """A sentence that must accompany its results."""
    search_ranges: SearchRanges = field(default_factory=dict)
    """The settings that a study tunes, and the values to try."""
    passes_per_epoch: float = 2.0
    """What an epoch is charged if the solver takes V as a whole, so that the problem cannot count its reads."""
    restarted: bool = False
    """It cannot be stepped. It yields one answer, after as many iterations as its setting `iterations` says."""
    memoryless: bool = False
    """A run that starts from its answer goes on as the first run would have. A race then finds its count sooner."""
    library: str | None = None
    """The distribution that does its work, if that is another library."""


def traits(solver: object) -> Traits:
    """Read a solver's declarations. No other code asks a solver what it can do."""
    declared = [name for name in Traits.__match_args__ if hasattr(solver, name)]
    not_inherited = set()
    # A user's own `iterates` may be unable to handle the forms of problem that its parent class accepts.
    if not _is_ours(solver, "iterates"):
        not_inherited |= {"accepts_several_equalities", "accepts_lower", "accepts_sparse", "accepts_operator"}
        not_inherited |= {"accepts_terms", "accepts_weights", "accepts_signed_W"}
    # A subclass that changes the algorithm is no longer the method of its parent's paper.
    if not all(_is_ours(solver, name) for name in _METHODS if hasattr(solver, name)):
        not_inherited.add("citation")
    own = [name for name in declared if name not in not_inherited or not _is_ours(solver, name)]
    return Traits(**{name: getattr(solver, name) for name in own})


_METHODS = ("iterates", "estimate", "update_h", "averaged", "weight", "half_step")  # These define the algorithm.


def _is_ours(solver: object, attribute: str) -> bool:
    """Whether a class of this package supplies the attribute."""
    owners = (each for each in type(solver).__mro__ if attribute in vars(each))
    return attribute not in getattr(solver, "__dict__", ()) and next(owners, object).__module__.startswith(
        "replication."
    )


class Registry(Generic[SomeSolver]):
    """The named solvers of one kind of problem."""

    def __init__(self, makers: Mapping[str, Callable[..., SomeSolver]]) -> None:
        self.makers = dict(makers)

    def __iter__(self) -> Iterator[str]:
        return iter(self.makers)

    def __getitem__(self, name: str) -> Callable[..., SomeSolver]:
        return self.makers[checks.choice("solver", name.lower(), self.makers)]

    def extended(self, makers: Mapping[str, Callable[..., SomeSolver]]) -> "Registry[SomeSolver]":
        """A registry with further solvers, such as those of other libraries."""
        return Registry(self.makers | dict(makers))

    def resolve(self, given: object) -> SomeSolver:
        """The solver behind an object, a class, a name, or a name with settings such as "name:step=0.5"."""
        if isinstance(given, str):
            name, settings = split_settings(given)
            return build(self[name], settings, name)
        if not callable(getattr(given, "iterates", None)):
            raise InputError(
                f"solver {given!r} has no `iterates` method. Give it one, or choose from: {', '.join(self)}."
            )
        return cast(SomeSolver, given() if isinstance(given, type) else given)


def split_settings(text: str) -> tuple[str, dict[str, object]]:
    """Split "name:a=1,b=shuffle" into the name and its settings. A value is a Python literal, or else a word."""
    found = re.fullmatch(r"(.*?):\s*(\w+\s*=.*)", text)
    if not found:
        return text, {}
    pairs = [each.partition("=") for each in re.split(r",(?=\s*\w+\s*=)", found[2])]
    return found[1], {key.strip(): _literal(value.strip()) for key, _, value in pairs}


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return {"true": True, "false": False, "inf": float("inf")}.get(text, text)


def build(maker: Callable[..., SomeSolver], settings: Mapping[str, object], name: str) -> SomeSolver:
    """Call `maker(**settings)`. A setting that the solver lacks is refused, with the nearest one that it has."""
    if not settings:
        return maker()
    parameters = inspect.signature(maker).parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for setting in settings:
            if setting not in parameters:
                known = [each for each in parameters if not each.startswith("_")]
                raise InputError(f"{name} has no setting {setting!r}. {suggestion(setting, known)}")
    return maker(**settings)


def suggestion(given: str, known: Sequence[str]) -> str:
    """A sentence that names the known word nearest to a wrong one, and then all of them."""
    nearest = difflib.get_close_matches(given.lower(), known, n=1, cutoff=0.5)
    choices = f"Choose from: {', '.join(known)}." if known else "It has none, so leave it out."
    return f"Did you mean {nearest[0]!r}? {choices}" if nearest else choices
