"""Keeps private names out of what autodoc shows, and lets it read Numba's functions."""

import dataclasses
import enum
import importlib
import inspect
import re
from types import ModuleType
from typing import Any

from docutils import nodes
from numba.core.dispatcher import Dispatcher
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.inspect import stringify_signature

# The modules whose classes a signature or a list of bases may name.
HOMES = [
    "oware_agents",
    "oware_env",
    "oware_env.records",
    "oware_agents.arena",
    "oware_agents.exact",
]


def public_path(name: str, near: str) -> str | None:
    """Where users import `name` from: the module `near` if it has it, as the JAX form has State."""
    for home in [near, *HOMES] if near == "oware_env.jax" else HOMES:
        if name in importlib.import_module(home).__all__:
            return f"{home}.{name}"
    return None


def is_only_returned(kind: type) -> bool:
    """Whether users get it from the library, and so need not see its constructor."""
    if dataclasses.is_dataclass(kind):
        return kind.__module__.startswith(("oware_agents.arena", "oware_agents.exact"))
    return issubclass(kind, enum.Enum) or kind.__name__ in ("BatchStep", "State")


def public_signature(
    app: Sphinx, what: str, name: str, value: Any, *_: Any
) -> tuple[str, str] | None:
    """The parameters that are not private, and what is returned if it is a public class."""
    if what not in ("class", "function", "method"):
        return None
    if inspect.isclass(value) and is_only_returned(value):
        return "", ""
    whole = inspect.signature(value)
    kept = [p for p in whole.parameters.values() if p.name != "self" and p.name[0] != "_"]
    if inspect.isclass(value) and not kept:
        return "", ""
    returned = getattr(whole.return_annotation, "__name__", str(whole.return_annotation))
    path = public_path(returned, app.env.ref_context.get("py:module", ""))
    parameters = stringify_signature(inspect.Signature(kept), show_annotation=False)
    return parameters, f"~{path}" if path else ""


def public_base(_app: Sphinx, _name: str, kind: type, _options: Any, bases: list[Any]) -> None:
    """Name the nearest base class that is not private."""
    for base in kind.__mro__[1:]:
        if not base.__module__.startswith("oware_"):
            bases[:] = [base]
            return
        if path := public_path(base.__name__, ""):
            bases[:] = [f":py:class:`~{path}`"]
            return


def no_types(
    _app: Sphinx, what: str, _name: str, _value: Any, _options: Any, lines: list[str]
) -> None:
    """Napoleon takes the words before a colon for a type. Give it an empty type instead."""
    rows = [row + 1 for row, line in enumerate(lines) if line == "Returns:"]
    if lines and what in ("attribute", "data", "property"):
        rows.append(0)
    for row in rows:
        lines[row] = re.sub(r"^ *", r"\g<0>: ", lines[row])


def skip_tuple_fields(_app: Sphinx, _what: str, _name: str, value: Any, *_: Any) -> bool | None:
    """A named tuple's docstring describes them, and their own says nothing."""
    return True if (value.__doc__ or "").startswith("Alias for field number") else None


def drop_plain_bases(_app: Sphinx, doctree: nodes.document) -> None:
    for paragraph in list(doctree.findall(nodes.paragraph)):
        if paragraph.astext() in ("Bases: ABC", "Bases: object", "Bases: tuple"):
            paragraph.parent.remove(paragraph)


def link_across_modules(
    app: Sphinx, env: BuildEnvironment, node: pending_xref, text: nodes.Element
) -> nodes.reference | None:
    """Let a docstring name a class, or `make_agent`, that another module exports."""
    target = node["reftarget"]
    if node["refdomain"] != "py" or not (target[0].isupper() or target == "make_agent"):
        return None
    name, dot, member = target.partition(".")
    if not (path := public_path(name, "")):
        return None
    found = path + dot + member
    python = env.domains.python_domain
    return python.resolve_xref(env, node["refdoc"], app.builder, "obj", found, node, text)


def python_function(module: ModuleType, name: str, *default: Any) -> Any:
    found = getattr(module, name, *default)
    return found.py_func if isinstance(found, Dispatcher) else found


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", public_signature)
    app.connect("autodoc-process-bases", public_base)
    app.connect("doctree-read", drop_plain_bases)
    app.connect("missing-reference", link_across_modules)
    app.connect("autodoc-process-docstring", no_types, priority=400)  # Before Napoleon.
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.add_autodoc_attrgetter(ModuleType, python_function)
