"""Where torch learns."""

from typing import Any

from oware_env._support.checks import require, shown


def torch_device(name: str) -> Any:
    torch = require("torch", "train")
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ValueError(
            f"torch has no device {shown(name)} here: choose cpu, auto, or a GPU such as cuda"
        ) from None
