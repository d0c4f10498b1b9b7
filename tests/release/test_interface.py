"""A program written against a release keeps working. Each release's `interface.json` records what it offered."""

import inspect
import json
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import typer

import replication
from replication import cli, datasets, finite_sum, nmf, nqp, peers
from replication.nmf.solvers import SOLVERS

RELEASES = {path.parent.name: json.loads(path.read_bytes()) for path in Path(__file__).parent.glob("v*/interface.json")}
RELEASED = RELEASES["v0.2.0"]


def offered(kind):
    return [
        pytest.param(name, value, id=f"{version} {name}")
        for version, release in sorted(RELEASES.items())
        for name, value in release.get(kind, {}).items()
    ]


@pytest.mark.parametrize(("name", "before"), offered("signatures"))
def test_a_signature_keeps_its_arguments_their_order_and_their_defaults(name, before):
    import_module(f"replication.{name.partition('.')[0]}")
    now = inspect.signature(attrgetter(name)(replication)).parameters
    for position, old in enumerate(before):
        new = now[old["name"]]
        assert new.kind.name == old["kind"]
        assert "default" not in old or repr(new.default) == old["default"]
        assert old["kind"] != "POSITIONAL_OR_KEYWORD" or list(now).index(new.name) == position
    added = [each for each in now.values() if each.name not in {old["name"] for old in before}]
    assert all(each.default is not each.empty for each in added)


@pytest.mark.parametrize(("words", "options"), offered("commands"))
def test_a_command_keeps_its_flags_and_their_defaults(words, options):
    command = typer.main.get_command(cli.app)
    for word in words.split()[1:]:
        command = command.commands[word]
    now = {flag: option for option in command.params for flag in option.opts + option.secondary_opts}
    before = {flag: option for option in options for flag in option["flags"]}
    for flag, old in before.items():
        assert old["default"] is None or str(now[flag].default) == old["default"]
    assert not [flag for flag in now if now[flag].required and not before.get(flag, {}).get("required")]


@pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)
def test_names_stay(release):
    for module, names in release["exports"].items():
        assert set(names) <= set(import_module(module).__all__)
    assert set(release["statuses"]) <= set(nmf.Status)
    assert set(release["data"]) <= set(datasets.NAMES)
    assert set(release.get("peers", ())) <= {*peers.NMF_PEERS, *peers.QP_PEERS}


@pytest.mark.parametrize(("solver", "settings"), offered("settings"))
def test_a_solver_keeps_its_settings_and_their_defaults(solver, settings):
    assert settings.items() <= {name: repr(value) for name, value in vars(SOLVERS[solver]()).items()}.items()


def assert_has(result, names):
    assert not [name for name in f"status converged message {names}".split() if attrgetter(name)(result) is None]


@pytest.mark.parametrize("solver", RELEASED["solvers"]["nmf"])
def test_a_factorisation_keeps_its_fields(solver):
    seen = []
    result = nmf.factorize(np.arange(12.0).reshape(3, 4), 2, solver, max_epochs=2, callback=seen.append)
    assert_has(result, "W H relative_error history.objective history.seconds history.relative_error")
    assert seen[0].iteration == 1 and seen[0].seconds > 0 and seen[0].objective == result.history.objective[1]
    assert seen[0].W.shape == (3, 2) and seen[0].H.shape == (2, 4) and 0 < seen[0].relative_error < 1


@pytest.mark.parametrize("solver", RELEASED["solvers"]["nqp"])
def test_a_solution_keeps_its_fields(solver):
    assert_has(nqp.solve(np.eye(2), [-1, -2], solver), "x objective kkt_residual feasible multiplier history.seconds")


@pytest.mark.parametrize("solver", RELEASED["solvers"]["finite_sum"])
def test_a_finite_sum_keeps_its_fields(solver):
    assert_has(finite_sum.minimize(np.eye(2), [1, 2], solver=solver), "x objective history.objective")


def test_a_users_solver_is_given_what_it_was_promised():
    given = {}

    class Watching:
        accepts_mask = accepts_equality = True

        def iterates(self, problem, *start):
            given[len(start)] = problem
            yield start[:2] if len(start) > 1 else start[0]

    nmf.factorize(np.ones((2, 2)), 1, Watching(), mask=np.eye(2, dtype=bool))
    nqp.solve(np.eye(2), [-1, -2], Watching(), equality=([1, 2], 3))
    assert not given[3].V.flags.writeable and given[3].mask.tolist() == [[True, False], [False, True]]
    assert given[1].A.tolist() == [[1, 0], [0, 1]] and given[1].b.tolist() == [-1, -2]
    assert np.isinf(given[1].upper).all() and given[1].beta.tolist() == [1, 2] and given[1].beta0 == 3
