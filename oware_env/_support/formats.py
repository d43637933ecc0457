"""What the stored formats share: the check of a version, and reading safetensors."""

import re
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from oware_env._support.checks import shown


def check_version(source: object, found: object, newest: int) -> None:
    """Refuse what a later release wrote. `found` is a number, or its text."""
    version = int(text) if re.fullmatch("[1-9][0-9]{0,8}", text := str(found)) else 0
    if version == 0:
        raise ValueError(f"{source} is damaged: its format version is {shown(found)}")
    if version > newest:
        raise ValueError(
            f"{source} has format version {version}, and this release reads version {newest} and "
            "earlier: upgrade oware-env"
        )


def read_tensors(
    path: Path, kind: str, newest: int
) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """The metadata and arrays of a safetensors file whose metadata has `kind` as its format."""
    import safetensors  # Late, so that importing the environments does not wait for it.

    path.open("rb").close()  # For Python's own error, which names the file.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != kind:
                raise ValueError(
                    f"{path} is not a weights file of oware-env, or does not hold {kind}"
                )
            check_version(path, metadata.get("version"), newest)
            return metadata, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or is not a weights file: {error}") from None
