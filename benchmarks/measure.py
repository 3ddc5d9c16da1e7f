"""Timing and printing."""

import time

import numpy as np


def race(*calls, repeats=5):
    """Return each call's shortest wall time. They take turns, so that all meet the same load."""
    times = np.empty((repeats, len(calls)))
    for place in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[place[1]]()
        times[place] = time.perf_counter() - start
    return times.min(axis=0)


def table(title, *header):
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def megabytes(n_bytes):
    return f"{n_bytes / 1e6:.0f} MB" if n_bytes >= 1e6 else "<1 MB"


def lasso_objective(X, Z, dictionary, alpha):
    return (0.5 * np.sum(abs(X - Z @ dictionary) ** 2) + alpha * np.sum(abs(Z))) / len(X)


def snr(clean, estimate):
    return 10 * np.log10(np.var(clean) / np.mean(abs(clean - estimate) ** 2))
