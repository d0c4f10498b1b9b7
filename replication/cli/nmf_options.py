"""The options that say what a factorisation minimises."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from replication.cli import options
from replication.core.errors import InputError

Matrix = Annotated[str, Argument(metavar="FILE", help="A matrix file, a folder, or a named data set.")]
Solver = Annotated[
    str,
    Option(
        metavar="NAME|module:Class",
        help="auto, hals, mu, smu, svrmu, sagmu, svpagmu, a baseline or your own. Settings may follow: smu:decay=0.9.",
    ),
]
MaxEpochs = Annotated[int, Option(help="Stop each fit after this many epochs.")]


def _text(*flags: str, metavar: str, help: str) -> tuple[object, None]:
    return Annotated[str | None, Option(*flags, metavar=metavar, help=help)], None


_LOSS = "frobenius (the default), kl, is, the beta of a beta-divergence, l21, nonsmooth:theta=0.5 or file.py:Class."
_FIXED = "The first columns of W, which are never changed: a file, FILE:ARRAY, or 'truth' for a data set's own."
_SUM = Option("--sum-to-one/--no-sum-to-one", help="Make each column of H sum to 1.")
# These are the keys of a study's data entry.
states_problem = options.option_group(
    "stated",
    {
        "loss": _text(metavar="NAME|BETA", help=_LOSS),
        "l1": _text(metavar="ON_W,ON_H", help="The L1 penalty: the weights of the factors' sums, or one for both."),
        "l2": _text(
            metavar="ON_W,ON_H",
            help="The L2 penalty: the weights of half the factors' sums of squares, or one for both.",
        ),
        "fixed_W": _text("--fixed-w", "--fixed-W", metavar="FILE", help=_FIXED),
        "sum_to_one": (Annotated[bool | None, _SUM], None),
        "starts": (Annotated[int | None, Option(min=1, help="Keep the best of so many random starts.")], None),
    },
)
_TERM = Option(
    metavar="NAME:SETTINGS",
    help="Add graph, orthogonal, symmetric, min-volume or file.py:Class, as in graph:weight=10. Repeat it.",
)
_SIGNED = Option("--signed-w/--no-signed-w", "--signed-W", help="Semi-NMF: V and W may have either sign.")
extends_problem = options.option_group(
    "extended",
    {
        "term": (Annotated[list[str] | None, _TERM], None),
        "weights": _text(metavar="FILE", help="The weight of each entry in the loss, matched to V by labels."),
        "uncertainty": _text(
            metavar="FILE", help="The uncertainty of each entry, which gives it the weight 1/uncertainty^2."
        ),
        "signed_W": (Annotated[bool | None, _SIGNED], None),
    },
)
Stated = dict[str, Any]


def files_named(stated: Stated) -> list[str]:
    return [stated[key] for key in ("fixed_W", "weights", "uncertainty") if key in stated]


def as_keys(stated: Stated) -> Stated:
    """The given options with the values that they would have in a study file."""
    weights = {key: [_number(each) for each in stated[key].split(",")] for key in ("l1", "l2") if key in stated}
    return stated | weights | ({"loss": _number(stated["loss"])} if "loss" in stated else {})


def _number(text: str) -> float | str:
    """A text that is no number stays a text, and is checked where it is used."""
    try:
        return float(text)
    except ValueError:
        return text


def ranks(given: Sequence[str]) -> list[int]:
    """The ranks in texts such as "5,10,20" and "2-8"."""
    try:
        spans = [[int(end) for end in each.split("-", 1)] for text in given for each in text.split(",")]
        if any(span[-1] - span[0] not in range(10_000) for span in spans):
            raise ValueError("A range must rise.")
    except ValueError as error:
        raise InputError(f"--rank is {','.join(given)!r}. Give whole numbers, such as 5,10,20 or 2-8.") from error
    return list(dict.fromkeys(rank for span in spans for rank in range(span[0], span[-1] + 1)))
