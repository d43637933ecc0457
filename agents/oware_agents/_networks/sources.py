"""Finding the model that a path means: a weights file, an SB3 model, or a run folder of either."""

import hashlib
import zipfile
from pathlib import Path

from oware_agents._networks.network import MODEL_FILE, Network, load_network
from oware_agents._networks.runs import is_run, recorded, zoo_game, zoo_settings
from oware_agents._networks.sb3 import NotExportableError, compile_policy, load_policy
from oware_env import Game, make_game
from oware_env._support.files import user_path

_SB3_FILE = "model.zip"


def model_file(path: Path) -> Path:
    """The file that holds the model. As in SB3, a name may leave out its ".zip"."""
    path = user_path(split_statistics(path)[0])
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


def split_statistics(path: Path) -> tuple[Path, Path | None]:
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


def read_network(path: Path, wanted: Game | None = None) -> Network:
    """The network at `path`, which must be for the game `wanted`, if one is given."""
    file = model_file(path)
    if not is_sb3(file):
        network = load_network(file)
        _matching(file, network.agent, network.game, wanted)
        return network
    policy = load_policy(file, split_statistics(path)[1], sb3_game(file, wanted), str(file))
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
