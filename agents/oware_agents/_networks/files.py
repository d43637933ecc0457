"""Weights files: safetensors, with metadata that says what the network is for."""

import dataclasses
import hashlib
import json
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from oware_agents._networks.network import Layer, Network
from oware_env._checks import shown
from oware_env._files import replacing
from oware_env._game import make_game
from oware_env._kernels.observe import Floats

FORMAT = "oware-env-weights"
VERSION = 1
MODEL_FILE = "model.safetensors"  # In the folder of a zero run.


def save_network(network: Network, path: Path) -> None:
    tensors = {
        f"layers.{depth}.{part}": np.ascontiguousarray(array, np.float32)
        for depth, layer in enumerate(network.layers)
        for part, array in layer._asdict().items()
    }
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "agent": network.agent,
        "game": network.game.name,
        "rules": json.dumps(dataclasses.asdict(network.game)),
        "encoding": network.encoding,
        "activation": network.activation,
    }
    metadata["sha256"] = _checksum(metadata, tensors)
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, metadata))


def load_network(path: Path) -> Network:
    path.open("rb").close()  # For Python's own error, which names the file.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is not a weights file: {error}") from None
    if metadata.pop("sha256", None) != _checksum(metadata, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    try:
        return _network(metadata, tensors)
    except KeyError as error:
        raise ValueError(f"{path} is not a valid weights file: it has no {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a valid weights file: {error}") from None


def _check_format(path: Path, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is not a weights file of oware-env: `oware export` makes those")
    if metadata.get("version") != str(VERSION):
        raise ValueError(
            f"{path} has format version {shown(metadata.get('version'))}, but this version of "
            f"oware-env reads version {VERSION}: upgrade it"
        )


def _network(metadata: dict[str, str], tensors: dict[str, Floats]) -> Network:
    game = make_game(metadata["game"], **json.loads(metadata["rules"]))
    layers = [
        Layer(*(tensors[f"layers.{depth}.{part}"] for part in Layer._fields))
        for depth in range((len(tensors) + 1) // 2)
    ]
    return Network(metadata["agent"], game, metadata["encoding"], metadata["activation"], layers)


def _checksum(metadata: dict[str, str], tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode() + tensor.tobytes())
    return digest.hexdigest()
