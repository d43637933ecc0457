"""The first promise: programs that follow the manual keep working, and what people cite stays.

A public name changes only where users gain, with the upgrade step in CHANGELOG.md. A trajectory
never changes: new behaviour takes a new name or a new -vN.
"""

import pytest
from compatibility.promises import keeps, promised, surface, trajectories


def test_the_public_names_and_signatures_are_the_promised_ones():
    found, released = surface(), promised("surface")
    assert found.keys() == released.keys()
    assert {n: found[n] for n in released if not keeps(released[n], found[n])} == {}


@pytest.mark.parametrize("name", promised("trajectories"))
def test_what_people_cite_never_changes(name):
    play, *arguments = trajectories()[name]
    assert play(*arguments) == promised("trajectories")[name]
