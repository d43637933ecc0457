"""Finding the model that a path means: a weights file, an SB3 model, or a run folder of either."""

import dataclasses
import hashlib
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium

from oware_agents._networks.export import compile_policy
from oware_agents._networks.network import MODEL_FILE, Network, load_network
from oware_env import Agent, Game, make_game
from oware_env._support.checks import require
from oware_env._support.files import check_version, user_path
from oware_env._support.weights import NotExportableError

_SB3_FILE = "model.zip"


def model_file(path: Path) -> Path:
    """The file that holds the model. As in SB3, a name may leave out its ".zip"."""
    path = user_path(_split_statistics(path)[0])
    if path.is_dir():
        final = [f"{settings.name}.zip"] if (settings := zoo_settings(path)) else []
        own = (MODEL_FILE, _SB3_FILE)
        # Beside a run's zip may lie an old export, or the weights from before a kill in a save.
        if is_run(path) and not _weights_are_current(path):
            own = (_SB3_FILE, MODEL_FILE)
        for name in (*final, *own):
            if (path / name).is_file():
                return path / name
        others = "".join(f"; name {file} to play that" for file in sorted(path.glob("*.zip"))[:1])
        raise FileNotFoundError(
            f"the folder {path} holds no {' or '.join(final or (_SB3_FILE, MODEL_FILE))}{others}"
        )
    if path.is_file():
        return path
    if not _promises_safety(path) and (zipped := Path(f"{path}.zip")).is_file():
        return zipped
    raise FileNotFoundError(
        f"there is no {path}: expected a run folder, a .safetensors file or an SB3 .zip"
    )


def weights_digests(run: Path) -> list[str]:
    """The digests that a PPO run keeps in its zip's comment. Older runs have none.

    The first is of the weights file saved with the zip, and the second of the one that it replaced.
    """
    try:
        with zipfile.ZipFile(run / _SB3_FILE) as archive:
            return archive.comment.decode(errors="replace").split()
    except (OSError, zipfile.BadZipFile):
        return []


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _weights_are_current(run: Path) -> bool:
    weights = run / MODEL_FILE
    return weights.is_file() and weights_digests(run)[:1] == [file_digest(weights)]


def _split_statistics(path: Path) -> tuple[Path, Path | None]:
    """The two halves of MODEL.zip+STATISTICS.pkl, or a plain path and None."""
    model, plus, statistics = str(path).partition(".zip+")
    if plus and not path.exists():
        return Path(f"{model}.zip"), user_path(statistics)
    return path, None


def is_sb3(file: Path) -> bool:
    if _promises_safety(file):
        return False
    with file.open("rb") as opened:
        return file.suffix == ".zip" or opened.read(4) == b"PK\3\4"


def sb3_game(file: Path, wanted: Game | None) -> Game:
    """The game of an SB3 model. Only the folder of a run states it; otherwise it is `wanted`."""
    trained = None
    if file.name == _SB3_FILE and is_run(file.parent):
        trained = make_game(recorded(file.parent)[1].get("game", ""))
    elif settings := zoo_settings(file.parent):
        trained = zoo_game(settings)
    if trained is not None:
        return _matching(file, "ppo", trained, wanted)
    if wanted is None:
        raise ValueError(f"{file} does not say which game it plays: name it with --game")
    return wanted


def load_sb3(
    path: Path, game: Game, name: str, seed: int | None = None, any_rules: bool = False
) -> Agent:
    """The SB3 model that `path` means, with the statistics that it names or that are its own."""
    from oware_env.sb3 import load_agent  # Late, since it needs the [train] extra.

    file, named = model_file(path), _split_statistics(path)[1]
    statistics = named or next(filter(Path.is_file, _its_own_statistics(file)), None)
    return load_agent(file, statistics, game, name, seed, any_rules)


def _its_own_statistics(model: Path) -> Iterator[Path]:
    """Where CheckpointCallback and rl-zoo3 put a model's VecNormalize."""
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", model.stem):
        yield model.with_name("{}_vecnormalize_{}.pkl".format(*checkpoint.groups()))
    yield model.with_name(f"{model.stem}_vecnormalize.pkl")
    if settings := zoo_settings(model.parent):
        yield settings / "vecnormalize.pkl"


def read_network(path: Path, wanted: Game | None = None) -> Network:
    """The network at `path`, which must be for the game `wanted`, if one is given."""
    file = model_file(path)
    if not is_sb3(file):
        network = load_network(file)
        _matching(file, network.agent, network.game, wanted)
        return network
    policy = load_sb3(path, sb3_game(file, wanted), str(file))
    try:
        return compile_policy(policy)
    except NotExportableError as error:
        raise NotExportableError(f"{error}: play it as it is, as ppo:{path}") from None


def _promises_safety(file: Path) -> bool:
    """SB3's files run code when they are loaded, so such a name never leads to one."""
    return file.name.lower().endswith(".safetensors")


def _matching(file: Path, family: str, trained: Game, wanted: Game | None) -> Game:
    if wanted not in (None, trained):
        raise ValueError(
            f"{file} was trained for {trained}, not for {wanted}: name its game, or play it "
            f"anyway as transfer:{family}:{file}"
        )
    return trained


# What a run folder says of itself


FORMAT = 2
SETTINGS_FILE = "settings.json"
_PYTHON_TAG = "tag:yaml.org,2002:python/"


def is_run(folder: Path) -> bool:
    # A user's own folder may hold a settings.json that has nothing to do with us.
    settings = folder / SETTINGS_FILE
    return settings.is_file() and b'"oware-env"' in settings.read_bytes()


def recorded(folder: Path) -> tuple[str, dict[str, Any]]:
    """The algorithm and the settings that the run was started with."""
    if not (path := folder / SETTINGS_FILE).is_file():
        raise FileNotFoundError(f"{folder} is not a run folder: it has no {SETTINGS_FILE}")
    try:
        record = json.loads(path.read_bytes())
        check_version(path, record["format"], FORMAT)
        settings = dict(record["settings"])
        if record["format"] == 1 and record["algo"] == "ppo":  # It drew its opponents evenly.
            settings.setdefault("prioritise", False)
        return record["algo"], settings
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


def zoo_settings(folder: Path) -> Path | None:
    """In a run folder of rl-zoo3, the folder of settings, which is named after the environment."""
    return next((file.parent for file in sorted(folder.glob("*/args.yml"))), None)


def zoo_game(settings: Path) -> Game | None:
    """The game that an rl-zoo3 run played, if its settings and the IDs registered here tell."""
    specs = gymnasium.registry.values()
    spec = next((spec for spec in specs if spec.id.replace("/", "-") == settings.name), None)
    if spec is None or "game" not in spec.kwargs:
        return None
    given = _env_kwargs(settings / "args.yml") or _env_kwargs(settings / "config.yml")
    options = spec.kwargs | given
    try:
        game = make_game(options["game"])
        rules = {field.name for field in dataclasses.fields(game)} & options.keys()
        return make_game(game, **{rule: options[rule] for rule in rules})
    except ValueError:  # It was given a Python object, which is not read.
        return None


def _env_kwargs(path: Path) -> dict[str, Any]:
    """rl-zoo3 dumps Python objects. This reads its ordered dicts, and runs no code."""
    yaml = require("yaml", "train")

    def ordered_dict(loader: Any, node: Any) -> dict[str, Any]:
        return dict(*loader.construct_sequence(node, deep=True))

    loader: Any = type("Loader", (yaml.SafeLoader,), {})
    loader.add_constructor(f"{_PYTHON_TAG}object/apply:collections.OrderedDict", ordered_dict)
    loader.add_multi_constructor(_PYTHON_TAG, lambda *_: object())
    if not path.is_file():
        return {}
    try:
        return dict((yaml.load(path.read_bytes(), loader) or {}).get("env_kwargs") or {})
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {' '.join(str(error).split())}") from None
