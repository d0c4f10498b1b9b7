"""From a command's options, and from any saved result that it builds on, to V and the arguments of `factorize`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from replication import nmf
from replication.cli import matrices, nmf_options, weight_files
from replication.cli.nmf_options import Stated
from replication.core.errors import InputError
from replication.core.solvers import build, split_settings
from replication.datasets import Dataset, known_components, qp_files
from replication.experiments.runs.loading import Reference, explain
from replication.experiments.studies.objective_keys import ObjectiveKeys
from replication.nmf.divergence import NAMES
from replication.nmf.term import Term
from replication.nmf.terms import as_term, names_a_term


def read(file: str, stated: Stated, saved: nmf.Result | None, reading: dict[str, Any]) -> Dataset:
    """V, which may be negative only if it has weights or W is signed."""
    may_be_negative = _is_weighted(stated) or stated.get("signed_W", bool(saved and saved.signed_W))
    return matrices.read(file, nonnegative=not may_be_negative, **reading)


def arguments(stated: Stated, data: Dataset, saved: nmf.Result | None, reading: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `factorize` for these options. A saved result gives those that are not stated."""
    keys, fixed_W = nmf_options.as_keys(stated), None
    if saved:
        _check_is_stated_again(saved, stated)
        keys = {"loss": saved.loss, "l1": list(saved.l1), "l2": list(saved.l2), "sum_to_one": saved.sum_to_one} | keys
        keys = {"term": saved.terms, "signed_W": saved.signed_W} | keys
        fixed = saved.as_fitted().W[:, : saved.fixed_columns]
        fixed_W = pd.DataFrame(fixed, columns=saved.fixed_names) if saved.fixed_columns else None
    if "fixed_W" in keys:
        known = known_components.read(keys["fixed_W"], data)
        fixed_W = pd.DataFrame(known.matrix, columns=known.column_labels)

    found: dict[str, Any] = {"fixed_W": fixed_W, "starts": keys.get("starts", 1)}
    if isinstance(loss := keys.get("loss"), str) and (names_a_term(loss) or _names_a_class(loss)):
        found["loss"] = term(keys.pop("loss"))
    if keys.get("term"):
        found["terms"] = [term(text) for text in keys["term"]]
    if keys.get("signed_W"):
        found["signed_W"] = True
    if _is_weighted(stated):
        source = stated["weights" if "weights" in stated else "uncertainty"]
        found["weights"] = weight_files.weights(source, data, reading, are_uncertainties="uncertainty" in stated)
    objective = ObjectiveKeys.of({key: keys[key] for key in ("loss", "l1", "l2", "sum_to_one") if key in keys})
    return objective.options() | found


def in_order_of(saved: nmf.Result, name: str, data: Dataset, problem: dict[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """New data and its problem, with the rows of V and of any weights in the order of the saved W."""
    positions = replace(data, matrix=np.arange(data.matrix.shape[0])[:, None])
    order = qp_files.rows_in_order(positions, saved.row_labels, name)[:, 0]
    if (np.diff(order) > 0).all():
        return data, problem
    rows = sparse.csr_array(data.matrix) if sparse.issparse(data.matrix) else data.matrix
    weights = {"weights": problem["weights"][order]} if "weights" in problem else {}
    return replace(data, matrix=rows[order], row_labels=saved.row_labels), problem | weights


def term(text: str) -> Term:
    """The term behind "graph:weight=10", or behind "mine.py:Smooth:weight=2"."""
    if not _names_a_class(text):
        return as_term(text)
    name, settings = split_settings(text)
    if name.endswith(".py"):
        raise InputError(f"{name} names a file, but no term in it. Write {name}:Class.")
    reference = Reference.parse(name)
    reference.code.install()
    target = reference.target()
    if not (isinstance(target, type) and issubclass(target, Term)):
        if settings and isinstance(target, Term):
            raise InputError(f"{name} is an object, which takes no settings. Name its class instead.")
        return as_term(target)
    try:
        return build(target, settings, name)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The term {name} cannot be made: {explain(error)}. Mend it or its settings.") from error


def _names_a_class(text: str) -> bool:
    name = split_settings(text)[0]
    return name.endswith(".py") or (":" in name and not names_a_term(name.partition(":")[0]))


def _is_weighted(stated: Stated) -> bool:
    if "weights" in stated and "uncertainty" in stated:
        raise InputError("--weights and --uncertainty both give the weights. Leave one of them out.")
    return "weights" in stated or "uncertainty" in stated


def _check_is_stated_again(saved: nmf.Result, stated: Stated) -> None:
    """A saved result holds neither weights nor a user's code, and without them the problem would be another one."""
    if saved.weighted and not _is_weighted(stated):
        raise InputError("The result was fitted with weights, which it does not hold. Give --weights or --uncertainty.")
    losses = [saved.loss] if isinstance(saved.loss, str) and saved.loss not in NAMES else []
    for option, names in (("loss", losses), ("term", saved.terms)):
        lost = [name for name in names if not names_a_term(name) or "=<" in name]  # An array is saved only by its type.
        if lost and option not in stated:
            raise InputError(
                f"The result was fitted with {lost[0]}, and holds only its name. State it again with --{option} "
                "file.py:Class:SETTINGS, together with any other terms."
            )
