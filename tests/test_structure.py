"""What import-linter cannot see: underscore attributes, and scripts outside the packages."""

import ast
import functools
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ["oware_env", "agents/oware_agents", "scripts"]
NAMED_TUPLES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}  # Public, by design.


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NAMED_TUPLES


@functools.cache
def nodes_in(folder):
    return [
        (path.relative_to(ROOT), node)
        for path in sorted((ROOT / folder).rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ]


def defined(node):
    """The attribute names that a node gives to a module, a class or an object."""
    match node:
        case ast.Attribute(attr=name, ctx=ast.Store(), value=ast.Name("self" | "cls")):
            yield name
        case ast.Module(body=body) | ast.ClassDef(body=body):
            for statement in body:
                if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                    yield statement.name
                elif isinstance(statement, ast.Assign | ast.AnnAssign):
                    stored = (n for n in ast.walk(statement) if isinstance(n, ast.Name))
                    yield from (n.id for n in stored if isinstance(n.ctx, ast.Store))


def used(node):
    match node:
        case ast.Attribute(attr=name):
            return name
        case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_]):
            return name
    return ""


def owned_by(folder):
    return {name for _, node in nodes_in(folder) for name in defined(node) if is_private(name)}


def imported(node):
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names):
            return [f"{module}.{alias.name}" for alias in names]
    return []


def test_the_search_sees_definitions_and_uses():
    source = "class A:\n _a = 1\n def _b(self): self._c = x._d, hasattr(x, '_e')"
    nodes = list(ast.walk(ast.parse(source)))
    assert {name for node in nodes for name in defined(node)} == {"A", "_a", "_b", "_c"}
    assert set(map(used, nodes)) == {"", "_c", "_d", "_e"}
    assert all(map(owned_by, FOLDERS))


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_file_uses_an_underscore_attribute_of_another_package(folder):
    foreign = set().union(*map(owned_by, FOLDERS)) - owned_by(folder)
    uses = [(path, node) for path, node in nodes_in(folder) if used(node) in foreign]
    assert [f"{path}:{node.lineno}: {used(node)}" for path, node in uses] == []


@pytest.mark.parametrize("folder", FOLDERS[1:])
def test_nothing_private_is_imported_from_oware_env_but_its_shared_folders(folder):
    found = [
        f"{path}:{node.lineno}: {name}"
        for path, node in nodes_in(folder)
        for name in imported(node)
        if name.startswith("oware_env.")
        and any(map(is_private, re.sub(r"^oware_env\._(support|batch)", "", name).split(".")))
    ]
    assert found == []
