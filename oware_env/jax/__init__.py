"""The games as pure JAX functions, in the manner of pgx. This needs the [jax] extra."""

from oware_env._support.checks import require as _require

_require("jax", "jax")

from oware_env.jax._env import Env, State, make  # noqa: E402

__all__ = ["Env", "State", "make"]
