"""The keys of a data entry that say what a factorisation minimises: its loss, penalties and constraints."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import cast

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.wording import counted
from replication.experiments.studies.toml_tables import Table

KEYS = ("loss", "l1", "l2", "fixed_W", "sum_to_one")
_NAMED_LOSSES = {"kl": "Kullback–Leibler loss", "is": "Itakura–Saito loss"}


def read(table: Table) -> dict[str, object]:
    """The arguments of `factorize` that differ from its defaults, but for `fixed_W`, which needs the data."""
    options: dict[str, object] = {}
    loss = table.content.get("loss", "frobenius")
    if (loss := loss.lower() if isinstance(loss, str) else loss) not in ("frobenius", 2):
        options["loss"] = loss
    for key in ("l1", "l2"):
        with table.at(key):
            weights = [checks.number(key, each, 0) for each in table.one_or_more(key)]
            if key in table and len(weights) not in (1, 2):
                raise InputError(f"give one weight for both factors, or those on W and on H, as in {key} = [0, 0.5].")
        if any(weights):
            options[key] = (weights[0], weights[-1])
    if table.get("sum_to_one", bool, False):
        options["sum_to_one"] = True
    return options


def alters_loss(options: Mapping[str, object]) -> bool:
    """Whether a lower relative error no longer means a lower objective."""
    return bool(options.keys() & {"loss", "l1", "l2"})


def phrases(options: Mapping[str, object], starts: int) -> tuple[str, ...]:
    """The options in words, for the paragraph on the set-up."""
    found = []
    if (loss := options.get("loss")) is not None:
        found.append(_NAMED_LOSSES.get(str(loss), f"β-divergence with β = {loss}"))
    for key in ("l1", "l2"):
        weights = zip("WH", cast(tuple[float, float], options.get(key, (0, 0))), strict=True)
        found += [f"{key.upper()} penalty of {weight:g} on {factor}" for factor, weight in weights if weight]
    if "fixed_W" in options:
        found.append(f"{counted(cast(np.ndarray, options['fixed_W']).shape[1], 'column')} of W fixed")
    if "sum_to_one" in options:
        found.append("columns of H that sum to one")
    if starts > 1:
        found.append(f"the best of {starts} starts that each have the whole budget")
    return tuple(found)


@contextmanager
def blaming_the_key(table: Table) -> Iterator[None]:
    """Report a refusal of `factorize` at the first of these keys that it mentions, or else at `init`."""
    try:
        yield
    except InputError as error:
        keys = [word for word in (*re.findall(r"\w+", str(error)), "init") if word in (*KEYS, "init") and word in table]
        raise table.mistake(keys[0] if keys else None, str(error)) from error
