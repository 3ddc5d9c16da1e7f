"""Summaries, plots and self-contained HTML pages."""
