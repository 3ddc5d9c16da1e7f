"""Small tasks for the perceptors, and the thesis's frame-by-frame form of a fitted one."""

import numpy as np

SMALL = {"widths": (4, 5, 6), "kernel_size": 6}  # A frame of 16 pulses.


def tones(rng, n_examples, n_pulses=80, n_bins=3, field=complex, amplitude=2.0):
    """Return white noise in which one bin of each example has a tone, and that bin."""
    y, shape = rng.integers(n_bins, size=n_examples), (n_examples, n_pulses, n_bins)
    X = rng.normal(size=(*shape, 2)) @ [1, 1j]
    phases = 0.6 * np.arange(n_pulses) + rng.uniform(0, 2 * np.pi, (n_examples, 1))
    X[np.arange(n_examples), :, y] += amplitude * np.exp(1j * phases)
    return (X if field is complex else X.real), y


def frame_by_frame(perceptor, pulses):
    """Return the (n_frames, n_bins) evidence, with every frame passed through every layer.

    Each position of each layer has a Kalman filter of its own, which runs from frame to frame.
    """
    hierarchy, length = perceptor.scorer_.hierarchy, perceptor.frame_length_
    states, evidence = {}, []
    for start in range(len(pulses) - length + 1):
        values = pulses[start : start + length].T[:, :, None]
        for layer in hierarchy.layers:
            means, information = layer.measure(values), np.ones(1)
            if layer.memories is not None:
                variance = np.ones(len(layer.memories))  # With r = 1.
                if layer in states:
                    before, variance, q = states[layer]
                    gain = (variance + q) / (variance + q + 1)
                    means, variance = (
                        before + gain.astype(means.real.dtype) * (means - before),
                        gain,
                    )
                else:
                    q = 2 * np.cosh(1 / np.maximum(layer.memories, 0.025)) - 2
                states[layer] = (means, variance, q)
                information = np.broadcast_to(1 / variance, means.shape)
            values = layer.activate(means, information)
        evidence.append(values[:, 0] @ hierarchy.weights + hierarchy.bias)
    return np.array(evidence)
