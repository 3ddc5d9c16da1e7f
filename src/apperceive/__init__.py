"""Bayesian perception with feedback.

Subpackages are imported by name (`apperceive.signals`, `apperceive.sparse`), so that importing
this module, and starting the command line, costs nothing.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apperceive.models import load

__all__ = ["load"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name == "load":
        from apperceive.models import load

        return load
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
