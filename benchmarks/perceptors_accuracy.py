"""The perceptors on five-bin scenes and injected targets. The real parts need APPERCEIVE_DATA."""

from collections import defaultdict

import numpy as np

from apperceive.experiments import perceptor_trials as trials
from apperceive.radar import (
    Recording,
    Sighting,
    Target,
    correct,
    detect,
    measure_sensitivity,
    read_recording,
    simulate,
    train_detector,
)
from apperceive.radar.injection import band_dopplers
from apperceive.radar.targets import target_echo
from apperceive.reports.reproduction_claims import Estimate
from apperceive.signals import ConvPerceptor, SparsePerceptor
from apperceive.support.threads import blocks
from benchmarks.inputs import DATA
from benchmarks.measure import row, table

SEEDS = (0, 1, 2)
SNRS_DB = (20, 10, 0, -10)
SCRS_DB = (-32, -24, -16, -8, 0)
SEAS = ("f30_hh_bin14.npy", "f40_hh_bin14.npy")
PRF, PFA = 1000, 1e-2


class Figures:
    """Each table's figures, by row and column, with one entry a seed."""

    def __init__(self):
        self.tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, title, column, figures):
        for name, figure in figures.items():
            self.tables[title][name][column].append(100 * figure)

    def show(self):
        for title, rows in self.tables.items():
            columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
            table(f"Perceptors: {title} (%)", "Method", *columns)
            for name, cells in rows.items():
                means = (Estimate.mean(cells[column]) for column in columns)
                pairs = ((each.value, each.high - each.value) for each in means)
                row(name, *(f"{mean:.1f} ± {half:.1f}" for mean, half in pairs))


def scene_tables():
    figures = Figures()
    pairs = [trials.Trial.from_pair(DATA, number) for number in (30, 40)] if DATA else []
    for seed in SEEDS:
        for trial in [*pairs, trials.Trial.simulated(seed)]:
            nets = trials.train(trial, seed)
            figures.add("error at 113 pulses", trial.name, trials.short_errors(trial, nets, seed))
            figures.add("error at 2,048 pulses", trial.name, trials.long_errors(trial, nets, seed))
            memories = {name: net.memory_ / PRF for name, net in nets.items()}
            figures.add("memory learnt, as a share of a second", trial.name, memories)
            picks, _ = trials.tracks(trial, nets, seed=seed)
            jumps = {name: np.mean(np.diff(each) != 0) for name, each in picks.items()}
            figures.add("frames in which the track jumps", trial.name, jumps)
            for other in (pair for pair in pairs if trial in pairs and pair is not trial):
                errors = trials.long_errors(other, nets, seed)
                figures.add("error at 2,048 pulses", f"{trial.name} to {other.name}", errors)
            noisy = trials.noise_errors(trial, nets, SNRS_DB, seed)
            for index, snr in enumerate(SNRS_DB):
                errors = {f"{trial.name}, {name}": each[index] for name, each in noisy.items()}
                figures.add("error at 113 pulses in added noise", f"{snr} dB", errors)
    figures.show()


def lessons(seas, seed):
    """Return the first half of each sea, beside copies with targets in and out of its band."""
    rng, recordings, truth = np.random.default_rng(seed), [], []
    for name, sea in seas.items():
        half = sea.select(slice(sea.n_pulses // 2))
        targets = [Target(0, -6, doppler) for doppler in band_dopplers(sea)]
        echoes = [target_echo(each, half.n_pulses, 1, PRF, 9.39e9, rng) for each in targets]
        bins = [half.samples, *(half.samples + half.samples.std() * echo for echo in echoes)]
        recordings.append(Recording(np.hstack(bins), PRF, name=name))
        truth += [Sighting(name, 1), Sighting(name, 2)]
    return recordings, truth


def own_false_alarms(detector, sea):
    """Return the share of the second half that is flagged, without the first half and with it."""
    first, second = (sea.select(half) for half in blocks(sea.n_pulses, sea.n_pulses // 2)[:2])
    found = (detect(second, pfa=PFA, method=detector, reference=each) for each in (None, first))
    return [each.detected.mean() for each in found]


def injection_table():
    seas = {name: Recording(correct(read_recording(DATA / "ipix" / name)), PRF) for name in SEAS}
    figures = Figures()
    for seed in SEEDS:
        nets = (ConvPerceptor(random_state=seed), SparsePerceptor(random_state=seed))
        detectors = [train_detector(*lessons(seas, seed), net) for net in nets]
        for detector in detectors:
            rates = np.mean([own_false_alarms(detector, sea) for sea in seas.values()], axis=0)
            for column, rate in zip(("No reference", "With a reference"), rates, strict=True):
                figures.add("false alarms of detect in real clutter", column, {detector.name: rate})
        for method in (*detectors, "bayes", "ca-cfar", "anmf", "td"):
            curves = [
                measure_sensitivity(
                    sea, pfa=PFA, method=method, scrs_db=SCRS_DB, random_state=100 + seed
                )
                for sea in seas.values()
            ]
            rates, name = np.mean([each.rates for each in curves], axis=0), curves[0].method
            alarms = np.mean([each.false_alarm_rate.value for each in curves])
            for place, column in zip(("inside", "outside"), rates.T, strict=True):
                title = f"detection {place} the clutter's band"
                for scr, rate in zip(SCRS_DB, column, strict=True):
                    figures.add(title, f"{scr} dB", {name: rate})
                figures.add(title, "No target", {name: alarms})
    figures.show()


def calibration_table():
    figures = Figures()
    for seed in SEEDS:
        scene = simulate("moderate", Target(6, 0), duration=60, random_state=seed)
        detector = train_detector(
            scene.recording, scene.truth, ConvPerceptor(n_batches=500, random_state=seed)
        )
        for sea in ("moderate", "choppy", "low"):
            clutter = simulate(sea, duration=120, random_state=100 + seed).recording
            scores = detector.score(clutter)
            for pfa in (1e-2, 1e-3):
                rate = np.mean(scores.scores > detector.threshold(pfa, scores, clutter))
                figures.add(
                    "false alarms after training on a moderate sea", f"pfa {pfa:g}", {sea: rate}
                )
    figures.show()


def main():
    scene_tables()
    calibration_table()
    if DATA is None:
        print("\nSet APPERCEIVE_DATA for the perceptors' accuracy on real clutter.")
    else:
        injection_table()


if __name__ == "__main__":
    main()
