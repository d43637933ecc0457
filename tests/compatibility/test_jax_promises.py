"""The JAX form's names, apart from the others because they need JAX."""

import importlib

import pytest
from compatibility.promises import keeps, promised, surface_of

pytestmark = pytest.mark.stacks


def test_the_public_names_and_signatures_are_the_promised_ones():
    module, released = importlib.import_module("oware_env.jax"), promised("jax-surface")
    env, found = module.make("oware"), surface_of(module)
    found |= {f"oware_env.jax.Env.{name}": "" for name in vars(env) if name[0] != "_"}
    found = {
        name: found[name] for name in found if name.split(".")[-1] not in module.State._fields[7:]
    }
    assert found.keys() == released.keys()
    assert {n: found[n] for n in released if not keeps(released[n], found[n])} == {}
