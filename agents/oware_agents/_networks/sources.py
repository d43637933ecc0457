"""Finding the network that a path means: a weights file, a run folder or an SB3 model."""

from pathlib import Path

from oware_agents._networks.files import MODEL_FILE, load_network
from oware_agents._networks.network import Network
from oware_agents._networks.runs import is_run, recorded
from oware_agents._networks.sb3 import compile_policy, load_policy
from oware_env import Game, make_game

_SB3_FILE = "model.zip"


def model_file(path: Path) -> Path:
    """The file that holds the model. As in SB3, a name may leave out its ".zip"."""
    path = path.expanduser()
    if path.is_dir():
        for name in (MODEL_FILE, _SB3_FILE):
            if (path / name).is_file():
                return path / name
        raise FileNotFoundError(f"the folder {path} holds no {_SB3_FILE} or {MODEL_FILE}")
    for file in (path, Path(f"{path}.zip")):
        if file.is_file():
            return file
    raise FileNotFoundError(
        f"there is no {path}: expected a run folder, a .safetensors file or an SB3 .zip"
    )


def is_sb3(file: Path) -> bool:
    """SB3's files run code when they are loaded, so a name that promises safety never is one."""
    if file.suffix.lower() == ".safetensors":
        return False
    with file.open("rb") as opened:
        return file.suffix == ".zip" or opened.read(4) == b"PK\3\4"


def sb3_game(file: Path, wanted: Game | None) -> Game:
    """The game of an SB3 model. Only the settings of a run can tell; otherwise it is `wanted`."""
    if file.name == _SB3_FILE and is_run(file.parent):
        trained = make_game(recorded(file.parent)[1].get("game", ""))
        return _matching(file.parent, trained, wanted)
    if wanted is None:
        raise ValueError(f"{file} does not say which game it plays: name it with --game")
    return wanted


def read_network(path: Path, wanted: Game | None = None) -> Network:
    """The network at `path`, which must be for the game `wanted`, if one is given."""
    file = model_file(path)
    if is_sb3(file):
        game = sb3_game(file, wanted)
        return compile_policy(load_policy(file), game)
    network = load_network(file)
    _matching(file, network.game, wanted)
    return network


def _matching(source: Path, trained: Game, wanted: Game | None) -> Game:
    if wanted not in (None, trained):
        raise ValueError(f"{source} was trained for {trained}, not for {wanted}")
    return trained
