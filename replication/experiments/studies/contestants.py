"""One row of a study's tables: a solver with its settings, and any objective of its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from replication.core.errors import InputError
from replication.core.solvers import Traits, traits
from replication.experiments.problems import stated_terms
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.interface import Problem
from replication.experiments.problems.measuring import Metric
from replication.experiments.runs.loading import Recipe, Reference
from replication.experiments.tuning.ladders import Ladder
from replication.experiments.tuning.search import Settings


@dataclass(frozen=True)
class Contestant:
    """A setting with a dot in its name, such as "graph.weight", belongs to a term, and any other to the solver."""

    entry: str
    """The name of its table."""
    label: str
    """That name, followed by the settings that its sweep or ablation has changed."""
    recipe: Recipe
    options: Mapping[str, Any] = field(default_factory=dict)
    """Its own loss, penalties and terms."""
    normalize: tuple[str, ...] = ()
    declared: Traits = field(default_factory=Traits)
    only_clusters: bool = False
    ladders: Mapping[str, Ladder] = field(default_factory=dict)
    """The values to try for each setting that is tuned."""
    defaults: Settings = field(default_factory=dict)
    point: Settings = field(default_factory=dict)
    """The values of the swept settings. It is empty for an ablation."""
    parent: str | None = None
    """For an ablation, the label of the contestant whose tuned settings it keeps."""

    def changed(self, settings: Settings) -> "Contestant":
        of_terms = {name: value for name, value in settings.items() if "." in name}
        recipe = self.recipe.changed({name: value for name, value in settings.items() if name not in of_terms})
        return replace(self, recipe=recipe, options=stated_terms.with_settings(self.options, of_terms))

    def arguments(self, problem: Problem) -> dict[str, object]:
        """What its runs are given. Its terms join those of the data's entry, and its other options replace those."""
        if self.options or self.normalize:
            shared = cast(Factorisation, problem)
            terms = (*shared.options.get("terms", ()), *self.options.get("terms", ()))
            options = {**shared.options, **self.options} | ({"terms": terms} if terms else {})
            problem = replace(shared, options=options, normalize=self.normalize)
        return {"problem": problem, "recipe": self.recipe}

    @property
    def fixed(self) -> Settings:
        return dict(self.recipe.settings) | stated_terms.settings(self.options)

    @property
    def settings_beyond_label(self) -> Settings:
        shown = re.findall(r"([\w.]+)=", self.label)
        return {name: value for name, value in self.fixed.items() if name not in shown}

    @property
    def references(self) -> list[Reference]:
        """The user's own code that it runs."""
        recipes = [self.recipe, *stated_terms.recipes(self.options).values()]
        return [each.maker for each in recipes if isinstance(each.maker, Reference)]

    def is_measured_by(self, metric: Metric) -> bool:
        return metric.of_clusters or not self.only_clusters

    def built(self) -> dict[str, Any]:
        """The solver and the terms, by the prefix of their settings. Read their declarations, but do not run them."""
        terms = {f"{name}.": recipe for name, recipe in stated_terms.recipes(self.options).items()}
        parts = {}
        for prefix, recipe in ({"": self.recipe} | terms).items():
            with recipe.building() as build:
                parts[prefix] = build()
        return parts

    def accepts(self, settings: Settings) -> bool:
        try:
            self.changed(settings).built()
        except InputError:
            return False
        return True

    def caveat(self, settings: Settings) -> str | None:
        return traits(self.changed(settings).built()[""]).caveat if self.accepts(settings) else self.declared.caveat


def written(settings: Mapping[str, object], separator: str = ",") -> str:
    """Settings as they follow a solver's name on the command line."""
    return separator.join(f"{name}={value}" for name, value in settings.items())
