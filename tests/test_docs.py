"""The manual's code runs, and its links and paths lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
SLOW = {"experiments.md", "scorecard.md"}


def code_of(page):
    """That of jax.md runs with the other tests that need JAX."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.slow if page.name in SLOW else ())
        for page in PAGES
        if code_of(page) and page.name != "jax.md"
    ],
)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.delenv("DISPLAY", raising=False)
    namespace = {"__name__": "__main__"}
    for block in code_of(page):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_paths_that_a_page_names_exist(page):
    paths = re.findall(r"[` ]((?:agents|scripts|tests|oware_env)/[a-z_][\w./-]*)", page.read_text())
    files = [path.partition("GAME")[0] for path in paths if not path.endswith("-v0")]
    assert [path for path in files if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text().partition("## Manual")[2]
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in manual] == []
