"""Installing from a wheel, an sdist and a git URL, in clean environments outside the checkout."""

import email
import json
import os
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from readme_renderer.markdown import render

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*command, folder=None, check=True):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout[-2000:] + done.stderr[-2000:]
    return done


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


def install(folder, requirement):
    pip = [sys.executable, "-m", "pip", "--python", folder / "env" / "bin" / "python", "install"]
    if not (folder / "env").exists():
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    run(*pip, "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
    return folder / "env" / "bin" / "oware"


def test_the_wheel_holds_the_three_packages_and_their_data(dist):
    names = zipfile.ZipFile(next(dist.glob("*.whl"))).namelist()
    tops = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert tops == {"oware_env", "oware_agents", "oware_cli"}
    assert {"oware_env/py.typed", "oware_agents/py.typed"} < set(names)
    assert any(name.endswith("index.html") for name in names)
    assert sum("/weights/" in name for name in names) == 6
    assert sum("/positions/" in name for name in names) == 4
    assert any(name.endswith("kalah-book.npz") for name in names)
    assert any("ladder" in name and name.endswith(".json") for name in names)


def test_the_wheel_and_the_sdist_pass_twine_check(dist):
    checked = run(sys.executable, "-m", "twine", "--no-color", "check", "--strict", *dist.iterdir())
    assert checked.stdout.count("PASSED") == 2


def test_the_readme_renders_on_a_package_page_with_its_words_and_no_relative_links(dist):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        (name,) = [name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")]
        description = email.message_from_string(wheel.read(name).decode()).get_payload()
    page = BeautifulSoup(render(description), "html.parser")
    readme = BeautifulSoup(render((ROOT / "README.md").read_text("utf-8")), "html.parser")
    assert page.text.split() == readme.text.split()
    assert len(page.select("table, pre")) == len(readme.select("table, pre")) > 0
    addresses = [tag.get("href", tag.get("src")) for tag in page.select("a[href], img")]
    assert [address for address in addresses if not address.startswith(("https://", "#"))] == []


def test_the_sdist_has_the_manual_but_not_the_built_site(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert {"docs/conf.py", "docs/tutorial.md"} < set(names)
    assert [name for name in names if name.startswith("docs/_build")] == []


def test_the_citation_has_the_version_of_the_release():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    cited = re.findall(r"(?m)^version: (.*)", (ROOT / "CITATION.cff").read_text("utf-8"))
    assert cited == [version]


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_core_plays_without_torch_beside_a_users_agents_module(dist, tmp_path, source):
    requirement = {
        "wheel": next(dist.glob("*.whl")),
        "sdist": next(dist.glob("*.tar.gz")),
        "git": f"git+{ROOT.as_uri()}",
    }[source]
    oware = install(tmp_path, requirement)
    (tmp_path / "agents.py").write_text("def first(observation, mask):\n    return mask.argmax()\n")
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))

    flags = ["--opponents", "easy", "agents:first", "--games", 100, "--json"]
    results = json.loads(run(oware, "evaluate", "ppo", *flags, folder=tmp_path).stdout)["results"]
    assert [result["score"] > 0.9 for result in results] == [True, True]
    for command in "train", "serve":
        refused = run(oware, command, folder=tmp_path, check=False)
        assert (refused.returncode, refused.stderr.count(os.linesep)) == (1, 1)
        assert f"[{command}] extra" in refused.stderr

    refused = run(
        oware.with_name("python"), "-c", "import oware_env.jax", folder=tmp_path, check=False
    )
    assert refused.stderr.splitlines()[-1].endswith("this needs the [jax] extra of oware-env")

    if source == "wheel":
        install(tmp_path, f"{requirement}[train]")
        flags = ["--steps", 1, "--curve-points", 1, "--no-evaluate"]
        run(oware, "train", *flags, folder=tmp_path)
        assert (tmp_path / "runs" / "oware-ppo-1" / "curve.png").exists()
