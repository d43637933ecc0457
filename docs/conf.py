"""Sphinx's settings for the site, which `make docs` builds."""

import sys
import tomllib
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.append(str(DOCS / "_extensions"))

project = "oware-env"
release = tomllib.loads((DOCS.parent / "pyproject.toml").read_text("utf-8"))["project"]["version"]

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "api_reference",
    "cli_reference",
    "plain_markdown",
]
exclude_patterns = ["_build"]
smartquotes_action = "D"  # Dashes only: quoted values are for copying.

myst_enable_extensions = ["deflist"]
myst_heading_anchors = 4

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_show_tb = True
nb_execution_timeout = 900  # Seconds for a cell, which may have to compile the kernels.
nb_output_stderr = "remove"  # Progress lines.

default_role = "py:obj"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "show-inheritance": True,
    # Members from our private base classes are shown. Those from these classes are not repeated.
    "inherited-members": "Agent, Game, AECEnv, Env, VectorEnv, BaseCallback, BaseException, "
    "str, tuple, object",
    # Each result's docstring has its `settings`. The rest are not for users to call.
    "exclude-members": "settings, close_extras, heeds_history, think, words",
}
autodoc_inherit_docstrings = False
autodoc_mock_imports = ["jax"]
autodoc_typehints = "none"  # Most are Any or private aliases. The docstrings say what is taken.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_numpy_docstring = False

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"  # Prompts and output.
copybutton_selector = "div:not(.output) > div.highlight pre"
