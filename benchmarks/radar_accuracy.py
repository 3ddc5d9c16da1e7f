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
    simulate,
)
from benchmarks.inputs import DATA
from benchmarks.measure import row, table
from benchmarks.radar_tracks import lateness, spreads, track_times

PRF, PFA = 1000, 1e-2
FIRST_SEED = 2000  # No seed from here on was used in tuning.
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
    "bayes, causal": BayesDetector(causal=True),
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
    shares = {}
    for name, x in series.items():
        paired = flagged(pairs[name[:3]])[int(name in CLUTTER)] if name[:3] in pairs else np.nan
        shifted = correct(x) * np.exp(2j * np.pi * 0.137 * np.arange(len(x)))[:, None]
        others = (flagged(shifted), flagged(x, pfa=1e-3), flagged(x, "ca-cfar"))
        shares[name] = np.r_[flagged(x), paired, *others]
    shares["Clutter, pooled"] = np.nanmean([shares[name] for name in CLUTTER], axis=0)
    for name, cells in shares.items():
        row(name, *(f"{share:.1f}".replace("nan", "") for share in cells))


def invariance_table(pairs):
    table("Radar: decisions that change on the pairs", "Change", "Changed", "Of")
    changes = {
        "Scaled by 1e-6": lambda x: detect(1e-6 * x, PRF, PFA).detected,
        "Conjugated": lambda x: detect(x.conj(), PRF, PFA).detected,
        "Bins reversed": lambda x: detect(x[:, ::-1], PRF, PFA).detected[:, ::-1],
    }
    usual = [detect(x, PRF, PFA).detected for x in pairs.values()]
    for name, change in changes.items():
        differs = np.not_equal([change(x) for x in pairs.values()], usual)
        row(name, differs.sum(), f"{differs.size:,}")


def pairs_table(pairs, title=""):
    columns = ("Missed at 1% false alarms", "Missed, split by time", "Five-bin error")
    table(f"Radar: the pairs #30 / #40{title} (%)", "Detector", *columns, "False alarms, split")
    recordings = [Recording(x, PRF, name=name) for name, x in pairs.items()]
    truth = [Sighting(name, 0) for name in pairs]
    for name, detector in DETECTORS.items():
        own, split = (
            evaluate(recordings, truth, method=detector, pfa=PFA, split=kind).recordings
            for kind in ("none", "time")
        )
        cells = [
            [1 - each.roc.at(PFA) for each in own],
            [1 - each.detection_rate.value for each in split],
            [each.five_bin_error.value for each in split],
            [each.false_alarm_rate.value for each in split],
        ]
        row(name, *(" / ".join(f"{100 * share:.1f}" for share in cell) for cell in cells))


def roughened(pair):
    """Add to both bins the pair's own clutter, 10 dB stronger and from half a recording later."""
    x = correct(pair)
    return x + 10**0.5 * np.roll(x[:, 1:], len(x) // 2, axis=0)


def sensitivity_table(series):
    """Each series is given twice over, so that every detector has exactly 1% false alarms."""
    columns = [
        f"{kind}, {place}" for kind in ("Bobbing", "Steady") for place in ("inside", "outside")
    ]
    title = "Radar: ratio for 90% detection, mean over the clutter series (dB)"
    table(title, "Detector", *columns, "False alarms (%)")
    seas = [np.tile(series[name], (2, 1)) for name in CLUTTER]
    for name, detector in DETECTORS.items():
        settings = {"method": detector, "scrs_db": range(-54, 23, 4)}
        results = [
            [
                measure_sensitivity(x, PRF, PFA, target=target, random_state=seed, **settings)
                for target in (Target(), Target(bob=0))
            ]
            for seed, x in enumerate(seas, FIRST_SEED)
        ]
        needed = np.mean([[each.needed() for each in pair] for pair in results], axis=0).ravel()
        alarms = np.mean([pair[0].false_alarm_rate.value for pair in results])
        row(name, *(f"{ratio:.1f}" for ratio in needed), f"{100 * alarms:.1f}")


def edges_table(series):
    """Add a float, from 20 to 40 s, to each minute of clutter."""
    columns = [f"{edge}{kind}" for kind in ("", ", causal") for edge in ("Start", "End")]
    table("Radar: a track's error in s (median, and 10 to 90%)", "Ratio", *columns)
    minutes = [x / x.std() for name in CLUTTER for x in np.array_split(correct(series[name]), 2)]
    for scr_db in (10, 0, -5):
        target, errors = Target(0, 100, start=20, end=40), []
        for seed, x in enumerate(minutes * 3, FIRST_SEED):
            scene = simulate("noise", target, duration=len(x) / PRF, n_bins=1, random_state=seed)
            x = x + 10 ** ((scr_db - 100) / 20) * scene.recording.samples
            found = [detect(x, PRF, method=BayesDetector(causal=k)) for k in (False, True)]
            errors.append([lateness(track_times(each), target) for each in found])
        row(f"{scr_db} dB", *spreads(errors))


def main():
    if DATA is None:
        print("\nSet APPERCEIVE_DATA for the radar's accuracy.")
        return
    series = {name: read_recording(DATA / "ipix" / name).samples for name in TARGETS + CLUTTER}
    pairs = {
        name[:3]: np.hstack([series[name], series[name.replace("07", "14")]]) for name in TARGETS
    }
    series_table(series, pairs)
    invariance_table(pairs)
    pairs_table(pairs)
    pairs_table({name: roughened(x) for name, x in pairs.items()}, " in a sea 10 dB stronger")
    sensitivity_table(series)
    edges_table(series)


if __name__ == "__main__":
    main()
