"""The keys that say what a factorisation minimises: its loss, penalties and constraints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import pydantic

from replication.core.errors import InputError
from replication.core.solvers import Registry
from replication.core.wording import counted
from replication.datasets.preparing import NORMALISATIONS
from replication.experiments.problems import stated_terms
from replication.experiments.runs.loading import Recipe
from replication.experiments.toml_files import Model, OneOrMore, Weight, at, one_of
from replication.nmf.terms import TERMS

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
    signed_W: bool = False
    terms: OneOrMore[str] = []
    normalize: OneOrMore[Annotated[str, one_of(NORMALISATIONS)]] = []

    def options(self, folder: Path = Path()) -> dict[str, Any]:
        """The arguments of `factorize` that differ from its defaults. A term's file is looked for in the folder."""
        loss = self.loss.lower() if isinstance(self.loss, str) else self.loss
        if isinstance(loss, str) and (":" in loss or loss in TERMS):
            with at("loss"):
                loss = _term(self.loss, folder)
        options: dict[str, Any] = {} if loss in ("frobenius", 2) else {"loss": loss}
        options |= {key: tuple(weights) for key, weights in (("l1", self.l1), ("l2", self.l2)) if any(weights)}
        options |= {key: True for key in ("sum_to_one", "signed_W") if getattr(self, key)}
        with at("terms"):
            options |= {"terms": tuple(_term(text, folder) for text in self.terms)} if self.terms else {}
            if len({each.name for each in options.get("terms", ())}) < len(self.terms):
                raise InputError("a term is named twice. Give it once, with the sum of the weights.")
        return options


def _term(text: str, folder: Path) -> Recipe:
    return Recipe.parse(text, Registry(TERMS), folder, "term")


def alters_loss(options: Mapping[str, object]) -> bool:
    """Whether a lower relative error no longer means a lower objective."""
    return bool(options.keys() & {"loss", "l1", "l2", "terms"})


def citations_of(options: Mapping[str, Any]) -> list[str]:
    """The BibTeX keys of the terms."""
    with stated_terms.built(options) as built:
        terms = [built.get("loss"), *built.get("terms", ())]
        return [key for term in terms if (key := getattr(term, "citation", None))]


def phrases(options: Mapping[str, Any], normalize: Sequence[str] = (), with_settings: bool = True) -> list[str]:
    """The options in words, for the paragraph on the set-up."""
    found = [NORMALISATIONS[name] for name in normalize]
    for name, recipe in stated_terms.recipes(options).items():
        found.append(f"the {'loss' if recipe is options.get('loss') else 'term'} {name}")
        found[-1] += "".join(f", {setting}={value}" for setting, value in recipe.settings if with_settings)
    if not isinstance(loss := options.get("loss"), Recipe | None):
        found.append(_NAMED_LOSSES.get(str(loss), f"β-divergence with β = {loss}"))
    for key in ("l1", "l2"):
        weights = zip("WH", options.get(key, (0, 0)), strict=True)
        found += [f"{key.upper()} penalty of {weight:g} on {factor}" for factor, weight in weights if weight]
    if "fixed_W" in options:
        found.append(f"{counted(options['fixed_W'].shape[1], 'column')} of W fixed")
    if "signed_W" in options:
        found.append("W of either sign")
    if "sum_to_one" in options:
        found.append("columns of H that sum to one")
    return found
