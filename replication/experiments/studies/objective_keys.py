"""The keys that say what a factorisation minimises: its loss, penalties and constraints."""

from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

from replication.core.errors import InputError
from replication.core.wording import counted
from replication.experiments.toml_files import Model, OneOrMore, Weight

_NAMED_LOSSES = {"kl": "Kullback–Leibler loss", "is": "Itakura–Saito loss"}


def _as_pair(weights: list[float]) -> list[float]:
    if len(weights) not in (1, 2):
        raise InputError("give one weight for both factors, or those on W and on H, as in [0, 0.5].")
    return [weights[0], weights[-1]]


Weights = Annotated[OneOrMore[Weight], pydantic.AfterValidator(_as_pair)]


class ObjectiveKeys(Model):
    loss: Any = "frobenius"
    l1: Weights = [0, 0]
    l2: Weights = [0, 0]
    sum_to_one: bool = False

    def options(self) -> dict[str, Any]:
        """The arguments of `factorize` that differ from its defaults."""
        loss = self.loss.lower() if isinstance(self.loss, str) else self.loss
        options = {} if loss in ("frobenius", 2) else {"loss": loss}
        options |= {key: tuple(weights) for key, weights in (("l1", self.l1), ("l2", self.l2)) if any(weights)}
        return options | ({"sum_to_one": True} if self.sum_to_one else {})


def alters_loss(options: Mapping[str, object]) -> bool:
    """Whether a lower relative error no longer means a lower objective."""
    return bool(options.keys() & {"loss", "l1", "l2"})


def phrases(options: Mapping[str, Any]) -> list[str]:
    """The options in words, for the paragraph on the set-up."""
    found = []
    if (loss := options.get("loss")) is not None:
        found.append(_NAMED_LOSSES.get(str(loss), f"β-divergence with β = {loss}"))
    for key in ("l1", "l2"):
        weights = zip("WH", options.get(key, (0, 0)), strict=True)
        found += [f"{key.upper()} penalty of {weight:g} on {factor}" for factor, weight in weights if weight]
    if "fixed_W" in options:
        found.append(f"{counted(options['fixed_W'].shape[1], 'column')} of W fixed")
    if "sum_to_one" in options:
        found.append("columns of H that sum to one")
    return found
