"""Lets the pages be plain Markdown that also reads well in a repository's file viewer."""

import functools
import os
import re
import shutil
from pathlib import Path

import jupytext
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def as_notebook(markdown: str) -> str:
    """The page as a MyST notebook, in which each `python` block is a cell that runs."""
    # Jupytext would run the shell's blocks too, unless they are fenced with tildes.
    markdown = re.sub(r"(?ms)^```(sh\n.*?)^```", r"~~~\1~~~", markdown)
    notebook = jupytext.reads(markdown, fmt="md")
    notebook.metadata = {"kernelspec": KERNEL}
    return jupytext.writes(notebook, fmt="md:myst")


def zip_if_folder(app: Sphinx, link: re.Match[str]) -> str:
    """A link to a folder of the repository becomes one to an archive of it."""
    folder = Path(app.srcdir, link[1]).resolve()
    if not folder.is_dir():
        return link[0]
    name = str(Path(app.doctreedir, folder.name))
    archive = shutil.make_archive(name, "zip", folder.parent, folder.name)
    return f"]({os.path.relpath(archive, app.srcdir)})"


def adapt_source(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "changelog":
        changelog = Path(app.srcdir).parent / "CHANGELOG.md"
        app.env.note_dependency(changelog)
        source[0] = changelog.read_text("utf-8").replace("](docs/", "](")
    elif page == "tutorial":
        source[0] = as_notebook(source[0])
    source[0] = re.sub(r"\]\((\.\./[^)#]+)\)", functools.partial(zip_if_folder, app), source[0])
    # MyST offers any other file outside docs/ as a download.
    source[0] = source[0].replace("](../CHANGELOG.md", "](changelog.md")
    source[0] = source[0].replace("](../README.md", "](index.md")


def add_github_anchors(_app: Sphinx, doctree: nodes.document) -> None:
    """MyST resolves links by GitHub's anchors, but does not put them in the HTML."""
    for section in doctree.findall(nodes.section):
        if (slug := section.get("slug")) and slug not in doctree.ids:
            section["ids"].append(slug)


def offer_the_notebook(app: Sphinx, doctree: nodes.document) -> None:
    """Below the title, and not in the source, where the notebook would link to itself."""
    if app.env.docname == "tutorial":
        notebook = Path(app.env.mystnb_config.output_folder) / "tutorial.ipynb"
        link = addnodes.download_reference(reftarget=f"/{os.path.relpath(notebook, app.srcdir)}")
        link += nodes.inline(text="Download this page as a notebook")
        doctree.next_node(nodes.section).insert(1, nodes.paragraph("", "", link))


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt_source)
    app.connect("doctree-read", add_github_anchors)
    app.connect("doctree-read", offer_the_notebook, priority=400)  # Before downloads are collected.
