"""`--help` has every command and option in a group, and its examples are valid."""

import shlex

import pytest
import typer

from execstate.cli import app
from execstate.cli.help_topics import COMMAND_GROUPS, EXAMPLES, OPTION_GROUPS
from tests.commands import in_this_process

ROOT = typer.main.get_command(app)
COMMANDS = {
    f"{name} {word}".strip(): command
    for name, outer in ROOT.commands.items()
    for word, command in getattr(outer, "commands", {"": outer}).items()
}
MOST_OPTIONS_WITHOUT_GROUPS = 10


def flags(command):
    return [param.opts[0] for param in command.params if param.param_type_name == "option"]


def shown(name, tmp_path):
    result = in_this_process(*name.split(), "--help", cwd=tmp_path)
    assert result.returncode == 0
    assert [line for line in result.stdout.splitlines() if len(line) > 80] == []
    return result.stdout


@pytest.mark.parametrize("name", ["", "habitat", "import"])
def test_a_list_of_commands_shows_each_whole_with_an_example_on_one_line(name, tmp_path):
    text = shown(name, tmp_path)
    assert "...\n" not in text.partition("\n")[2]
    for command in ROOT.commands[name].commands if name else ROOT.commands:
        path = f"{name} {command}".strip()
        assert any(
            f"$ execstate {e[0]}\n" in text for k, e in EXAMPLES.items() if k.startswith(path)
        )


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_shows_examples_that_parse_and_each_option_once(name, tmp_path):
    command, text = COMMANDS[name], shown(name, tmp_path)
    for example in EXAMPLES[name]:
        assert f"  execstate {example}\n" in text
        words = shlex.split(example.removeprefix(name).partition(" > ")[0])
        command.make_context(name, words)
    listed = [
        line.split()[0] for line in text.split("Example")[1].splitlines() if line[:4] == "  --"
    ]
    assert sorted(listed) == sorted([*flags(command), "--help"])
    assert [param.name for param in command.params if not param.help] == []
    if len(flags(command)) > MOST_OPTIONS_WITHOUT_GROUPS:
        assert "\nOptions:" not in text, "add them to a group in cli/help_topics.py"


def test_the_groups_name_only_what_exists():
    assert sorted(name for names in COMMAND_GROUPS.values() for name in names) == sorted(
        ROOT.commands
    )
    assert EXAMPLES.keys() == COMMANDS.keys()
    named = {f for groups in OPTION_GROUPS.values() for g in groups for f in g.flags.split()}
    assert named - {f for command in COMMANDS.values() for f in flags(command)} == {"--help"}
