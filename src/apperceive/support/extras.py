"""Importing the modules that need the optional extra `jax`."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError, ValueError):
    """An optional dependency is not installed. A command prints it as it does bad input."""


def import_jax_module(name: str, purpose: str) -> ModuleType:
    """Import one of this package's modules, or say how to install what it needs."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("jax", "jaxlib", "optax"):
            raise
        raise MissingExtraError(
            f"{purpose} needs JAX and Optax. Install them with: pip install 'apperceive[jax]'"
        ) from None
