"""The theses' simulations and the built-in inputs of the demo."""
