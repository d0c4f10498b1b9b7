"""The reference of the commands is generated from their help."""

import pytest
import typer

from replication import cli
from replication.nmf.starts import METHODS


def with_subcommands(words, command):
    yield words, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from with_subcommands(f"{words} {name}", subcommand)


COMMANDS = dict(with_subcommands("replicate", typer.main.get_command(cli.app)))


@pytest.mark.parametrize("words", COMMANDS)
def test_a_command_and_each_of_its_options_and_arguments_have_help(words):
    assert COMMANDS[words].help
    assert not [parameter.name for parameter in COMMANDS[words].params if not parameter.help]


@pytest.mark.parametrize("words", ["replicate factorize", "replicate choose-rank"])
def test_the_help_names_every_start(words):
    (init,) = (parameter for parameter in COMMANDS[words].params if parameter.name == "init")
    assert not [method for method in METHODS if method not in init.help]
