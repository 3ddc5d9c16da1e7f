"""The radar detector on the IPIX series, against the baselines. It needs APPERCEIVE_DATA."""

import numpy as np

from apperceive.radar import (
    AdaptiveMatchedFilter,
    BayesDetector,
    CellAveraging,
    DopplerParticles,
    DopplerPeak,
    Recording,
    Sighting,
    Target,
    correct,
    detect,
    evaluate,
    measure_sensitivity,
    read_recording,
)
from benchmarks.inputs import DATA
from benchmarks.measure import row, table

PRF, PFA = 1000, 1e-2
CLUTTER = (
    "hi.zip",
    "lo.zip",
    "f17_hh_bin07.npy",
    "f18_hh_bin14.npy",
    "f30_hh_bin14.npy",
    "f40_hh_bin14.npy",
)
TARGETS = ("f30_hh_bin07.npy", "f40_hh_bin07.npy")
DETECTORS = {
    "bayes": BayesDetector(),
    "td": DopplerPeak(),
    "td, per cell": DopplerPeak(per_cell=True),
    "td-pf": DopplerParticles(),
    "ca-cfar": CellAveraging(),
    "ca-cfar, per cell": CellAveraging(per_cell=True),
    "anmf": AdaptiveMatchedFilter(),
    "anmf, per cell": AdaptiveMatchedFilter(per_cell=True),
}


def flagged(samples, method="bayes", pfa=PFA):
    return 100 * detect(samples, PRF, pfa, method=method).detected.mean(axis=0)


def series_table(series, pairs):
    columns = ("Alone", "In its pair", "Shifted 137 Hz", "Alone, pfa 1e-3", "ca-cfar alone")
    table("Radar: frames flagged at pfa 1e-2 (%)", "Series", *columns)
    for name, x in series.items():
        pair = pairs.get(name[:3])
        paired = "" if pair is None else f"{flagged(pair)[int(name in CLUTTER)]:.1f}"
        shifted = correct(x) * np.exp(2j * np.pi * 0.137 * np.arange(len(x)))[:, None]
        others = (flagged(shifted), flagged(x, pfa=1e-3), flagged(x, "ca-cfar"))
        row(name, f"{flagged(x)[0]:.1f}", paired, *(f"{share[0]:.1f}" for share in others))


def pairs_table(pairs):
    columns = ("Missed, own threshold", "Missed, split by time", "Five-bin error")
    table("Radar: the pairs #30 / #40 (%)", "Detector", *columns, "False alarms, split by time")
    recordings = [Recording(x, PRF, name=name) for name, x in pairs.items()]
    truth = [Sighting(name, 0) for name in pairs]
    for name, detector in DETECTORS.items():
        own, split = (
            evaluate(recordings, truth, method=detector, pfa=PFA, split=kind).recordings
            for kind in ("none", "time")
        )
        cells = [
            [1 - each.detection_rate.value for each in own],
            [1 - each.detection_rate.value for each in split],
            [each.five_bin_error.value for each in split],
            [each.false_alarm_rate.value for each in split],
        ]
        row(name, *(" / ".join(f"{100 * share:.1f}" for share in cell) for cell in cells))


def sensitivity_table(series):
    columns = [
        f"{kind}, {place}" for kind in ("Bobbing", "Steady") for place in ("inside", "outside")
    ]
    title = "Radar: ratio for 90% detection, mean over the clutter series (dB)"
    table(title, "Detector", *columns, "False alarms (%)")
    for name, detector in DETECTORS.items():
        results = [
            [
                measure_sensitivity(
                    series[sea], PRF, PFA, method=detector, target=target, scrs_db=range(-50, 31, 4)
                )
                for target in (Target(), Target(bob=0))
            ]
            for sea in CLUTTER
        ]
        needed = np.mean([[each.needed() for each in pair] for pair in results], axis=0).ravel()
        alarms = np.mean([pair[0].false_alarm_rate.value for pair in results])
        row(name, *(f"{ratio:.1f}" for ratio in needed), f"{100 * alarms:.1f}")


def main():
    if DATA is None:
        print("\nSet APPERCEIVE_DATA for the radar's accuracy.")
        return
    series = {name: read_recording(DATA / "ipix" / name).samples for name in TARGETS + CLUTTER}
    pairs = {
        name[:3]: np.hstack([series[name], series[name.replace("07", "14")]]) for name in TARGETS
    }
    series_table(series, pairs)
    pairs_table(pairs)
    sensitivity_table(series)


if __name__ == "__main__":
    main()
