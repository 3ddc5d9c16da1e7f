"""Seeded work for each public function, at any size, with a baseline on the same input.

A workload takes a size and a scratch folder. It yields a baseline's name and call, followed by the
calls that are compared with it.
"""

from functools import partial

import numpy as np
import pyagrum as gum
import torch
from PIL import Image
from scipy import signal

from apperceive import bayesnet, load, radar, signals, sparse, vision
from apperceive.vision import stimuli
from benchmarks import inputs
from benchmarks.denoising import wavelets
from benchmarks.lasso import ALPHA, spams_lasso
from benchmarks.networks import ask
from benchmarks.perception import pytorch_hmax
from benchmarks.statespace import statsmodels_calls, workload


def coding(n, folder):
    rng = np.random.default_rng(3)
    D = inputs.unit(rng.normal(size=(96, 48)))
    X = inputs.sparse_signals(D, n, 4, rng)
    drifting = signal.lfilter([0.1], [1, -0.9], rng.normal(size=(n, 4)), axis=0) @ D[:4]
    Y = drifting + 0.05 * rng.normal(size=X.shape)
    cognit = signals.Cognit(D, n_jobs=1).fit(Y)
    yield (
        "SPAMS's lasso",
        partial(spams_lasso, X, D),
        {
            "sparse_encode": partial(sparse.sparse_encode, X, D, alpha=ALPHA, n_jobs=1),
            "learn_dictionary": partial(
                sparse.learn_dictionary, X, n_atoms=96, alpha=ALPHA, n_jobs=1
            ),
            "Cognit.fit": partial(signals.Cognit(D, n_jobs=1).fit, Y),
            "Cognit.transform": partial(cognit.transform, Y),
            "CognitStream.push": lambda: cognit.stream().push(Y),
        },
    )


def dictionaries(n, folder):
    D, other = inputs.unit(np.random.default_rng(3).normal(size=(2 * n, 64))).reshape(2, n, -1)
    yield (
        "The Gram matrix",
        lambda: D @ other.T,
        {
            "mutual_coherence": partial(sparse.mutual_coherence, D),
            "conformity": partial(sparse.conformity, D, other),
        },
    )


def pulses(n):
    phase = np.arange(n) / 40 + 3 * np.sin(np.arange(n) / 900)
    return inputs.add_noise(np.cos(phase) ** 9, 3, 1)[0]


def denoising(n, folder):
    x = pulses(n)
    model = signals.Denoiser(n_jobs=1).fit(x[:20_000])
    yield (
        "Shift-averaged wavelets",
        partial(wavelets, x),
        {
            "denoise": partial(signals.denoise, x, n_jobs=1),
            "Denoiser.transform": partial(model.transform, x),
        },
    )


def kalman(n, folder):
    model, Y, _ = workload(8, 3, n)
    filtered, smoothed = statsmodels_calls(model, Y)

    def stream():
        push = model.stream().push
        for y in Y:
            push(y)

    yield (
        "statsmodels's filter",
        filtered,
        {
            "LinearGaussian.filter": partial(model.filter, Y),
            "LinearGaussian.information_filter": partial(model.information_filter, Y),
            "LinearGaussian.log_likelihood": partial(model.log_likelihood, Y),
            "LinearGaussian.forecast": partial(model.forecast, Y, 10),
            "LinearGaussian.sample": partial(model.sample, n),
            "KalmanStream.push": stream,
        },
    )
    yield (
        "statsmodels's smoother",
        smoothed,
        {
            "LinearGaussian.smooth": partial(model.smooth, Y),
            "LinearGaussian.em, a step": partial(model.em, Y, n_iter=1),
        },
    )


def ladder(n):
    """A network with many short loops: each variable has the two before it as parents."""
    rng, network = np.random.default_rng(3), bayesnet.Network()
    for i in range(n):
        parents = [f"v{j}" for j in range(max(i - 2, 0), i)]
        table = rng.dirichlet(np.full(3, 2), (3,) * len(parents))
        network.add(f"v{i}", ["low", "middle", "high"], table, parents)
    return network


def networks(n, folder):
    network, path, evidence = ladder(n), str(folder / "ladder.bif"), {f"v{n - 1}": "low"}
    network.write(path)
    peer, nodes = gum.loadBN(path), [network[name] for name in network]
    yield (
        "pyAgrum's reader",
        partial(gum.loadBN, path),
        {"read_network": partial(bayesnet.read_network, path)},
    )
    yield (
        "pyAgrum's exact marginals",
        lambda: ask(gum.LazyPropagation(peer), network, evidence),
        {
            "Network.infer, built anew": lambda: dict(bayesnet.Network(nodes).infer(evidence)),
            "Network.propagate": lambda: dict(network.propagate(evidence)),
        },
    )
    yield (
        "pyAgrum's sampler",
        lambda: gum.BNDatabaseGenerator(peer).drawSamples(1000),
        {"Network.sample, 1,000": partial(network.sample, 1000)},
    )


def spectrogram(samples):
    return signal.spectrogram(samples.T, nperseg=256, noverlap=128, return_onesided=False)


def sea(seconds):
    return radar.simulate("choppy", radar.Target(3), duration=seconds, n_bins=8)


def detection(seconds, folder):
    scene = sea(seconds)
    recording, path = scene.recording, folder / "sea.npz"
    scene.save(path)

    def stream():
        detector = radar.DetectionStream(recording.prf, 1e-3)
        for chunk in np.array_split(recording.samples, seconds):
            detector.push(chunk)
        detector.finish()

    detect = partial(radar.detect, recording, n_jobs=1)
    yield (
        "SciPy's spectrogram",
        partial(spectrogram, recording.samples),
        {
            "simulate": partial(sea, seconds),
            "read_recording": partial(radar.read_recording, path),
            "correct": partial(radar.correct, recording),
            "detect": detect,
            **{f"detect, {method}": partial(detect, method=method) for method in radar.METHODS[1:]},
            "DetectionStream.push": stream,
            "evaluate": partial(radar.evaluate, recording, scene.truth, split="none"),
        },
    )


def perceptors(n, folder):
    rng = np.random.default_rng(3)
    X, y = inputs.normal(rng, (40, 200, 4), True), rng.integers(4, size=40)
    X[np.arange(40), :, y] += np.exp(0.3j * np.arange(200))
    stream = inputs.normal(rng, (1, n, 4), True)
    yield (
        "SciPy's spectrogram",
        partial(spectrogram, stream[0]),
        {
            f"{kind.__name__}.running_scores": partial(
                kind(n_batches=10, n_jobs=1).fit(X, y).running_scores, stream
            )
            for kind in (signals.SparsePerceptor, signals.ConvPerceptor)
        },
    )


def picture(side):
    image = stimuli.shape("dog", 0.55 * side, frame=side, angle=10)
    return stimuli.occlude(image, random_state=3).image


def seeing(side, folder):
    image, peer, (images, names) = picture(side), pytorch_hmax(), stimuli.shapes()
    Image.fromarray(np.uint8(255 * image)).save(path := folder / "dog.png")
    cortex = vision.Cortex().fit(images, names)
    hmax = vision.HMAX(n_jobs=1).fit(images[:8], names[:8])
    bayesian = vision.BayesianHMAX(n_jobs=1).fit(images[:8], names[:8])
    stream = cortex.stream()
    yield (
        "PyTorch HMAX",
        partial(torch.no_grad()(peer), torch.from_numpy(image)[None, None]),
        {
            "Cortex.perceive": lambda: cortex.perceive(image).contours,
            "CortexStream.push": lambda: stream.push(image).contours,
            "Cortex.imagine": lambda: cortex.imagine("dog", frame=side).contours,
            "HMAX.transform": partial(hmax.transform, [image]),
            "BayesianHMAX.predict": partial(bayesian.predict, [image]),
        },
    )
    yield (
        "Pillow's reader",
        lambda: np.asarray(Image.open(path)),
        {"read_image": partial(vision.read_image, path)},
    )


def drawings(n):
    names = [stimuli.SHAPES[i % 60] for i in range(n)]
    return [stimuli.shape(name, 90 - i // 60) for i, name in enumerate(names)], names


def learning(n, folder):
    (images, names), peer, path = drawings(n), pytorch_hmax(), folder / "cortex.npz"
    vision.Cortex().fit(images, names).set_params(n_jobs=1).save(path)
    tensors = [torch.from_numpy(image)[None, None] for image in images]
    yield (
        "PyTorch HMAX on each",
        torch.no_grad()(lambda: [peer(each) for each in tensors]),
        {
            "Cortex.fit": partial(vision.Cortex(n_jobs=1).fit, images, names),
            "load, a Cortex": partial(load, path),
            "HMAX.fit": partial(vision.HMAX(n_jobs=1).fit, images, names),
            "BayesianHMAX.fit": partial(vision.BayesianHMAX(n_jobs=1).fit, images, names),
        },
    )


# Each with its unit, and a tiny, a usual and a tenfold size.
WORKLOADS = (
    (coding, "frames of 48, with 96 atoms", (100, 10_000, 100_000)),
    (dictionaries, "atoms of 64", (16, 256, 2560)),
    (denoising, "samples", (1000, 100_000, 1_000_000)),
    (kalman, "steps, 8 states and 3 sensors", (100, 10_000, 100_000)),
    (networks, "variables", (5, 50, 500)),
    (detection, "seconds, 8 bins at 1 kHz", (4, 30, 300)),
    (perceptors, "pulses, 4 bins", (300, 3000, 30_000)),
    (seeing, "pixels a side", (80, 160, 506)),
    (learning, "images", (2, 6, 60)),
)
