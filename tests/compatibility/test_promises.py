"""The first promise: programs that follow the manual keep working, and what people cite stays.

A public name changes only where users gain, with the upgrade step in CHANGELOG.md. A trajectory
never changes: new behaviour takes a new name or a new -vN.
"""

import re

import pytest
from compatibility.promises import FOLDER, MODULES, keeps, promised, surface, trajectories

ROOT = FOLDER.parents[1]


def test_the_public_names_and_signatures_are_the_promised_ones():
    found, released = surface(), promised("surface")
    assert found.keys() == released.keys()
    assert {n: found[n] for n in released if not keeps(released[n], found[n])} == {}


@pytest.mark.parametrize("name", promised("trajectories"))
def test_what_people_cite_never_changes(name):
    play, *arguments = trajectories()[name]
    assert play(*arguments) == promised("trajectories")[name]


def test_every_public_name_is_on_the_api_page():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text()))
    names = {name for module in MODULES for name in __import__(module, fromlist="*").__all__}
    assert names - words == set()


def test_every_command_is_on_the_command_line_page():
    commands = [name for name in surface() if re.fullmatch(r"oware \w+", name)]
    page = (ROOT / "docs" / "cli.md").read_text()
    assert len(commands) > 10
    assert [command for command in commands if f"`{command}" not in page] == []
