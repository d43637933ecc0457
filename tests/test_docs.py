"""The manual's code runs, and its links and paths lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from oware_cli.main import build_app

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *sorted(ROOT.glob("docs/api/*.md"))]
SLOW = {"experiments.md", "scorecards.md"}
# jax.md runs with the other tests that need JAX, and tutorial.md as a notebook, in test_site.py.
RUN_ELSEWHERE = {"jax.md", "tutorial.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name_of(page), marks=pytest.mark.slow if page.name in SLOW else ())
        for page in PAGES
        if code_of(page) and name_of(page) not in RUN_ELSEWHERE
    ],
)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.delenv("DISPLAY", raising=False)
    namespace = {"__name__": "__main__"}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), namespace)


def commands_of(page):
    """The words after `oware` on each line of the shell's blocks."""
    blocks = re.findall(r"(?ms)^```(?:sh|console)\n(.*?)^```", page.read_text())
    text = "".join(blocks).replace("\\\n", "").replace("$seed", "1")
    lines = re.findall(r"(?m)(?:^ *|^\$ |\| )oware (.*)", text)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=name_of)
def test_the_command_lines_parse(page):
    for name, *words in commands_of(page):
        typer.main.get_command(build_app([name])).commands[name].make_context(name, words)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(r"[` ]((?:agents|scripts|tests|oware_env)/[a-z_][\w./-]*)", page.read_text())
    files = [path.partition("GAME")[0] for path in paths if not path.endswith("-v0")]
    assert [path for path in files if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text().partition("## Manual")[2]
    names = {page.name for page in MANUAL} - {"index.md", "changelog.md"}  # The site's own.
    assert sorted(name for name in names if f"(docs/{name})" not in manual) == []
