"""The command line. Commands import the library only as they run, so that help is instant."""

from apperceive.cli.app import main

__all__ = ["main"]
