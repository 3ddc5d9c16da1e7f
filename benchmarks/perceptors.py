"""The perceptors' speed on one recording of 14 bins, and FISTA's. It wants two cores."""

import runpy
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from apperceive.radar import Target, simulate, train_detector
from apperceive.signals import ConvPerceptor, SparsePerceptor
from apperceive.sparse import sparse_encode
from benchmarks.inputs import complex_gabor, normal, sparse_signals, unit
from benchmarks.lasso import ALPHA, N_PEER_SIGNALS, pylops_lasso, time_to_optimum
from benchmarks.measure import duration, lasso_objective, race, row, table

ORACLES = Path(__file__).parents[1] / "tests" / "perceptor_oracles.py"
frame_by_frame = runpy.run_path(ORACLES)["frame_by_frame"]


def pulse_by_pulse(net, pulses):
    stream = net.stream()
    for pulse in pulses:
        stream.push(pulse)


@torch.inference_mode()
def torch_evidence(net, pulses):
    """The same CN as three calls of PyTorch's convolution, a bin at a time."""
    hierarchy, convolve = net.scorer_.hierarchy, torch.nn.functional.conv1d
    first, *rest = hierarchy.layers
    w, kernel = first.weights.T, first.kernel
    pairs = torch.tensor(np.r_[np.stack([w.real, -w.imag], 1), np.stack([w.imag, w.real], 1)])
    filters = [each.weights.reshape(kernel, -1, len(each.bias)).T.copy() for each in rest]
    evidence = []
    for x in torch.view_as_real(torch.tensor(pulses.T)).transpose(1, 2)[:, None]:
        real, imag = convolve(x, pairs).chunk(2, dim=1)
        power = convolve(x * x, torch.full((1, 2, kernel), 1 / kernel))
        values = torch.log(real * real + imag * imag + 1e-3 * power) / 2
        for layer, weights in zip(rest, filters, strict=True):
            values = convolve(values, torch.tensor(weights), torch.tensor(layer.bias)).relu_()
        evidence.append(torch.tensor(hierarchy.weights) @ values[0] + hierarchy.bias)
    return torch.stack(evidence).numpy()


def perceptors():
    scene = simulate("moderate", Target(6), duration=131.072)
    pulses = simulate("moderate", Target(3), duration=20, random_state=1).recording.samples
    pace = ("Scoring", "On one thread", "Pulse by pulse")
    table(
        "Perceptors, as multiples of real time",
        "",
        "Training",
        *pace,
        "Frame by frame",
        "Differs by",
    )
    for net in (ConvPerceptor(), SparsePerceptor()):
        start = time.perf_counter()
        detector = train_detector(scene.recording, scene.truth, net)
        training, net = time.perf_counter() - start, detector.perceptor
        two = race(lambda net=net: net.stream().push(pulses), repeats=2)[0]
        net.set_params(n_jobs=1)
        one = race(lambda net=net: net.stream().push(pulses), repeats=2)[0]
        single = race(partial(pulse_by_pulse, net, pulses[:1000]), repeats=2)[0]
        with threadpool_limits(1):
            frames = race(partial(frame_by_frame, net, pulses[:1063]), repeats=1)[0]
        part = pulses[:6000, 3:4]
        gaps = net.scorer_.hierarchy.evidence(part.T, 1).T - frame_by_frame(net, part)
        paces = (f"{x:.3g}x" for x in (20 / two, 20 / one, 1 / single, 1 / frames))
        row(detector.name, duration(training), *paces, f"{abs(gaps[-500:]).max():.0e}")

    net = ConvPerceptor("none", n_batches=100).fit(scene.recording.samples[None, :20_000], [6])
    torch.set_num_threads(1)
    ours = partial(net.scorer_.hierarchy.evidence, pulses.T, 1)
    gap = abs(ours() - torch_evidence(net, pulses)).max()
    times = race(ours, partial(torch_evidence, net, pulses))
    table("A CN on 20 s of 14 bins, on one thread", "apperceive", "PyTorch", "Ratio", "Differs by")
    row(*map(duration, times), f"{times[1] / times[0]:.1f}x", f"{gap:.0e}")


def fista():
    rng = np.random.default_rng(0)
    table(
        "FISTA, a signal", "Dictionary", "Default", "tol=1e-3", "Its excess", "PyLops", "Active set"
    )
    for name, D, n_signals, n_active in [
        ("Real, 256 × 64", unit(normal(rng, (256, 64), False)), 8000, 8),
        ("Complex Gabor, 100 × 128", complex_gabor(), 500, 5),
    ]:
        X = sparse_signals(D, n_signals, n_active, rng)
        solve = partial(sparse_encode, X, D, ALPHA)
        calls = (partial(solve, solver="fista"), partial(solve, solver="fista", tol=1e-3), solve)
        _, loose, exact = (lasso_objective(X, call(), D, ALPHA) for call in calls)
        usual, quick, active = map(duration, race(*calls, repeats=2) / len(X))
        is_complex = np.iscomplexobj(D)
        peer = duration(time_to_optimum(pylops_lasso, X[:N_PEER_SIGNALS], D)) if is_complex else ""
        row(name, usual, quick, f"{loose / exact - 1:.0e}", peer, active)


def main():
    perceptors()
    fista()


if __name__ == "__main__":
    main()
