"""The built site: its links, its generated references, and the tutorial as a notebook."""

import base64
import functools
import importlib
import inspect
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from compatibility.promises import MODULES, promised
from PIL import Image

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow

# In the recorded surface, but for Gymnasium, PettingZoo or the command line to use.
UNLISTED = {"close_extras", "heeds_history", "metadata", "np_random", "spec", "think", "words"}
# In the manual, but set on instances, where the recorded surface does not look.
ON_INSTANCES = {"oware_agents.Policy.corrections"}


def build(folder, *options):
    command = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", *options]
    done = subprocess.run([*command, ROOT / "docs", folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return build(tmp_path_factory.mktemp("site") / "html", "--define", "nb_execution_mode=off")


@functools.cache
def parsed(page):
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


@functools.cache
def anchors(page):
    return {tag["id"] for tag in parsed(page).select("[id]")}


def addresses(page):
    tags = parsed(page).select("[href], [src]")
    return [(tag.name, urlsplit(tag.get("href", tag.get("src")))) for tag in tags]


def test_every_link_within_the_site_leads_to_a_file_and_an_anchor(site):
    pages, broken = list(site.rglob("*.html")), []
    assert len(pages) > len(list(ROOT.glob("docs/*.md")))
    for page in pages:
        for _, url in addresses(page):
            if url.scheme:
                continue
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            found = target.is_file() and target.is_relative_to(site)
            if not found or (url.fragment and unquote(url.fragment) not in anchors(target)):
                broken.append(f"{page.name}: {url.geturl()}")
    assert broken == []


def test_no_page_loads_anything_from_another_host(site):
    loaded = [url for page in site.rglob("*.html") for tag, url in addresses(page) if tag != "a"]
    assert loaded
    assert [url.geturl() for url in loaded if url.netloc] == []


def test_headings_have_the_anchors_that_github_gives_them(site):
    assert "oware_envrecords" in anchors(site / "api" / "records.html")


def test_the_changelog_is_a_page(site):
    headings = re.findall(r"(?m)^## ", (ROOT / "CHANGELOG.md").read_text("utf-8"))
    assert len(parsed(site / "changelog.html").select("article h2")) == len(headings) > 0


def test_the_search_knows_the_public_names(site):
    index = json.loads((site / "searchindex.js").read_text("utf-8").partition("(")[2][:-1])
    assert "rate" in [entry[-1] for entry in index["objects"]["oware_agents.arena"]]


@pytest.fixture(scope="module")
def reference(site):
    """The entry of each name in the API reference."""
    terms = [term for page in site.glob("api/*.html") for term in parsed(page).select("dt.sig")]
    return {term["id"]: term.parent for term in terms}


def members_in(entry):
    """A class's methods, and the attributes and arguments that it describes."""
    return {tag.text for tag in entry.select("dd .sig-name, dd dd strong")}


def test_every_public_name_and_member_is_in_the_reference(reference):
    modules = map(importlib.import_module, MODULES)
    values = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    # A name that two modules have is shown once, and an inherited member under its base class.
    entries = {values[name]: reference[name] for name in values if name in reference}
    missing = []
    for name in promised("surface"):
        owner, _, member = name.rpartition(".")
        if name in values:
            if values[name] not in entries and not inspect.ismodule(values[name]):
                missing.append(name)
        elif owner in values and member not in UNLISTED:
            shown = [entries[base] for base in values[owner].__mro__ if base in entries]
            if not any(member in members_in(entry) for entry in shown):
                missing.append(name)
    for name in promised("jax-surface").keys() - reference.keys():
        owner, _, member = name.rpartition(".")
        if owner not in reference or member not in members_in(reference[owner]):
            missing.append(name)
    assert missing == []


def test_the_reference_shows_nothing_that_is_not_promised(reference):
    promises = {*promised("surface"), *promised("jax-surface"), *ON_INSTANCES}
    assert reference.keys() - promises == set()
    private = re.compile(r"\b_[a-z]\w*|<factory>")
    assert {word for entry in reference.values() for word in private.findall(entry.text)} == set()


def test_every_entry_is_described(reference):
    assert [name for name, entry in reference.items() if not entry.dd.text.strip()] == []


def test_no_sentence_is_mistaken_for_a_type(reference):
    fields = {
        field.text for entry in reference.values() for field in entry.select(".field-list > dt")
    }
    assert "Returns:" in fields
    assert fields & {"Type:", "Return type:"} == set()


def test_no_wrapped_line_is_mistaken_for_a_definition_or_a_quotation(reference):
    stray = "dd blockquote, dd dl:not(.py, .field-list)"
    assert [name for name, entry in reference.items() if entry.select(stray)] == []


def test_a_kernel_is_shown_as_a_function(reference):
    entry = reference["oware_env.kernels.play"]
    assert "play(position, action, rules)" in entry.dt.text
    assert "The position after a move" in entry.dd.text


def test_every_command_option_and_setting_is_in_the_command_line_reference(site):
    page = parsed(site / "cli.html")
    shown = set()
    for heading in page.select("article h3"):
        command = heading.code.text
        terms = " ".join(term.text for term in heading.parent.select("dt"))
        shown |= {command, *(f"{command} {flag}" for flag in re.findall(r"--?\w[\w-]*", terms))}
    wanted = {"awari"}
    for name in promised("surface"):
        if name.startswith("oware "):
            wanted.add(name)
        elif setting := re.fullmatch(r"\w+ setting (\w+)", name):
            wanted.add(f"oware train --{setting[1].replace('_', '-')}")
    assert len(wanted) > 200
    assert wanted - shown == set()


def picture(outputs, kind):
    (data,) = [output["data"][kind] for output in outputs if kind in output.get("data", {})]
    return Image.open(io.BytesIO(base64.b64decode("".join(data))))


def test_the_tutorial_runs_as_a_notebook_and_shows_the_curve_and_a_game(tmp_path):
    site = build(tmp_path / "html")
    page = parsed(site / "tutorial.html")
    notebook = json.loads((site / page.select_one("a.download")["href"]).read_text("utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    blocks = re.findall(
        r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text("utf-8")
    )
    assert ["".join(cell["source"]) + "\n" for cell in cells] == blocks

    outputs = [output for cell in cells for output in cell["outputs"]]
    printed = "".join("".join(o["text"]) for o in outputs if o.get("name") == "stdout")
    elo = re.search(r"([\d,]+) ± \d+ Elo", printed)[1]
    assert int(elo.replace(",", "")) > 1000  # `random` has 0.
    curve, game = picture(outputs, "image/png"), picture(outputs, "image/gif")
    assert len(curve.convert("RGB").getcolors(2**24)) > 100
    assert (game.size, game.n_frames > 10) == ((640, 336), True)

    shown = [site / image["src"] for image in page.select(".cell_output img")]
    assert [path.suffix for path in shown if path.is_file()] == [".svg", ".png", ".gif"]
    assert f"{elo} ±" in page.article.text
