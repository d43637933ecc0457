"""Weights files: safetensors, with metadata that says what the network is for."""

import hashlib
import json
from pathlib import Path

import numpy as np
import safetensors.numpy

from oware_agents._networks.network import Layer, Network
from oware_env import make_game
from oware_env._support.files import write_whole
from oware_env._support.formats import read_tensors
from oware_env.kernels.observe import Floats

FORMAT = "oware-env-weights"
VERSION = 2  # Of a file with scaling, or with a value for ppo. Any other is written as version 1.
SHIPPED = Path(__file__).with_name("weights")
MODEL_FILE = "model.safetensors"  # In the folder of a zero run.


def save_network(network: Network, path: Path) -> None:
    tensors = {
        f"layers.{depth}.{part}": np.ascontiguousarray(array, np.float32)
        for depth, layer in enumerate(network.layers)
        for part, array in layer._asdict().items()
    }
    if network.scaling is not None:
        tensors["scaling"] = network.scaling
    metadata = {
        "format": FORMAT,
        "version": str(_version_needed(network)),
        "agent": network.agent,
        "game": network.game.name,
        "rules": json.dumps(network.game.options),
        "encoding": network.encoding,
        "activation": network.activation,
    }
    metadata["sha256"] = _checksum(metadata, tensors)
    write_whole(path, safetensors.numpy.save(tensors, metadata))


def load_network(path: Path) -> Network:
    metadata, tensors = read_tensors(path, FORMAT, VERSION)
    if metadata.pop("sha256", None) != _checksum(metadata, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    try:
        return _network(metadata, tensors)
    except KeyError as error:
        raise ValueError(f"{path} is not a valid weights file: it has no {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a valid weights file: {error}") from None


def _network(metadata: dict[str, str], tensors: dict[str, Floats]) -> Network:
    game = make_game(metadata["game"], **json.loads(metadata["rules"]))
    scaling = tensors.pop("scaling", None)
    layers = [
        Layer(*(tensors[f"layers.{depth}.{part}"] for part in Layer._fields))
        for depth in range((len(tensors) + 1) // 2)
    ]
    return Network(
        metadata["agent"], game, metadata["encoding"], metadata["activation"], layers, scaling
    )


def _version_needed(network: Network) -> int:
    return 1 if network.scaling is None and network.has_value == (network.agent == "zero") else 2


def _checksum(metadata: dict[str, str], tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode() + tensor.tobytes())
    return digest.hexdigest()
