"""Cortex: a generative model of contours, with a search that proposes poses to it."""
