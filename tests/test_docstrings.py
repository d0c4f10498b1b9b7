"""The reference is generated from the docstrings, so they must be complete and their examples must run."""

import dataclasses
import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import pytest

import replication
from replication import datasets, finite_sum, nmf, nqp, peers, reports
from replication.core import driver
from replication.core.errors import MissingExtra
from replication.nmf import derivations, fitting, scoring, solvers, terms
from replication.nqp import applications, least_squares
from replication.reports import style

# Importing these would run a notebook or a user's template, or the command itself.
NOT_IMPORTED = ("replication.papers.", "replication.cli.new_", "replication.cli.__main__")
MODULES = [
    module.name
    for module in pkgutil.walk_packages(replication.__path__, "replication.")
    if not module.name.startswith(NOT_IMPORTED)
]
EXAMPLES = [
    test for name in MODULES for test in doctest.DocTestFinder().find(import_module(name), globs={}) if test.examples
]

EXPORTED = [
    getattr(package, name) for package in (nmf, nqp, finite_sum, datasets, reports, peers) for name in package.__all__
]
GIVEN_BY_NAME = [
    *solvers.SOLVERS.makers.values(),
    *terms.TERMS.values(),
    *(peers.NMF_PEERS | peers.QP_PEERS | peers.CLUSTERERS).values(),
]
# A user is handed these, and need not import them.
HANDED_OVER = [
    applications.echo.Echoes,
    applications.mixture.Mixture,
    applications.svm.SVM,
    derivations.TermCheck,
    driver.History,
    driver.Progress,
    finite_sum.api.Solution,
    fitting.Progress,
    least_squares.LeastSquaresSolution,
    nqp.api.Solution,
    nqp.problem.Problem,
    scoring.History,
]
OTHERS = [
    datasets.labels.read_classes,
    nmf.NMF,
    replication.InputError,
    replication.ResultWarning,
    solvers.TableSVPAGMU,
]
PUBLIC = list(dict.fromkeys(filter(callable, [*EXPORTED, *GIVEN_BY_NAME, *HANDED_OVER, *OTHERS])))

METHODS = {
    applications.echo.Echoes: "peaks",
    applications.mixture.Mixture: "density",
    applications.svm.SVM: "decision_function predict",
    datasets.Dataset: "observed",
    nmf.Batch: "sums means means_at",
    nmf.NMF: "fit fit_transform transform inverse_transform",
    nmf.Problem: "WtV VHt columns parts_in_H parts_in_W objective",
    nmf.Result: "transform score normalized as_fitted clusters frames top_rows save load",
    nmf.StochasticMU: "estimate start_epoch",
    nmf.Term: "value parts_in_H parts_in_W prepared",
}
# These fields serve the package itself.
INNER_FIELDS = {
    nmf.Problem: {"matrix", "loss", "penalty", "constraints", "units", "start", "reads"},
    nmf.Result: {"stated", "rescaling"},
    nqp.problem.Problem: {"definite"},
}


def full_name(member):
    return f"{member.__module__.removeprefix('replication.')}.{member.__qualname__}"


def sections(member):
    """The text under each heading of a docstring. One that is inherited does not count."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(member.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The type of each name that a section describes."""
    lines = re.findall(r"^(\S.*?)(?: : (.*))?\n    \S", section, re.MULTILINE)
    return {name.lstrip("*"): kind for names, kind in lines for name in names.split(", ")}


def check_parameters(member):
    parameters = dict(inspect.signature(member).parameters)
    parameters = {name: each for name, each in parameters.items() if name != "self" and not name.startswith("_")}
    described = entries(sections(member).get("Parameters", ""))
    assert set(described) == set(parameters)
    for name, kind in described.items():
        if kind and parameters[name].default is not inspect.Parameter.empty:
            assert "default" in kind or "optional" in kind, name


def check_function(function):
    check_parameters(function)
    assert ("Returns" in sections(function)) == (inspect.signature(function).return_annotation is not None)


def check_class(kind):
    if kind is nmf.NMF or (dataclasses.is_dataclass(kind) and "Attributes" not in sections(kind)):
        check_parameters(kind)
    elif dataclasses.is_dataclass(kind):
        fields = {field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")}
        assert fields - set(entries(sections(kind)["Attributes"])) == INNER_FIELDS.get(kind, set())


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name.removeprefix("replication."))
def test_an_example_prints_what_it_shows(example, tmp_path, monkeypatch):
    """Each starts without any names, so that it also runs when it is pasted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(style, "_registered_looks", dict(style._registered_looks))
    monkeypatch.setattr(style, "_column_labels", dict(style._column_labels))
    try:
        doctest.DebugRunner(verbose=False).run(example)
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source}shows\n{failure.example.want}but prints\n{failure.got}", pytrace=False)
    except doctest.UnexpectedException as failure:
        error = failure.exc_info[1]
        if isinstance(error, MissingExtra):
            pytest.skip(str(error))
        raise error from None


@pytest.mark.parametrize("member", PUBLIC, ids=full_name)
def test_a_public_name_has_every_section(member):
    summary = inspect.cleandoc(member.__doc__).partition("\n\n")[0]
    assert "\n" not in summary and summary.endswith(".")
    assert ">>> " in sections(member).get("Examples", "")
    if inspect.isclass(member):
        check_class(member)
    else:
        check_function(member)


@pytest.mark.parametrize(
    "method", [getattr(kind, name) for kind, names in METHODS.items() for name in names.split()], ids=full_name
)
def test_a_public_method_has_its_parameters_and_its_result(method):
    check_function(method)
