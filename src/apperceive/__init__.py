"""Bayesian perception with feedback.

Subpackages are imported by name (`apperceive.signals`, `apperceive.sparse`), so that importing
this module, and starting the command line, costs nothing.
"""

__version__ = "0.1.0"
