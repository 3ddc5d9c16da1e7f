"""The demo's radar section: a float that drifts through a simulated sea."""

from apperceive.radar import Target, detect, evaluate, simulate
from apperceive.reports.page import Section
from apperceive.reports.radar import detection_pictures
from apperceive.reports.table import Table

_PFA = 1e-3
_FLOAT = Target(bin=3, scr_db=-8, drift=0.1, start=8)
_METHODS = {
    "bayes": "Bayesian track-before-detect (the default)",
    "ca-cfar": "cell-averaging CFAR",
    "td": "the thesis's Doppler peak",
}


def radar_section() -> Section:
    """Find a target that is weaker than the sea, and compare with two classic detectors."""
    scene = simulate("moderate", _FLOAT, duration=50, n_bins=12)
    recording = scene.recording
    text = (
        f"Simulated echoes of a 9.39 GHz radar staring at {recording.n_bins} range bins of sea. "
        f"After {_FLOAT.start:g} s a float appears, {-_FLOAT.scr_db:g} dB weaker than the waves. "
        "It bobs, fades and drifts away across the bins. No detector is told where it is or which "
        f"bins are clean; each is asked for {_PFA:.1%} false alarms and remembers 2 s."
    )
    rows = []
    for method, meaning in _METHODS.items():
        result = evaluate(recording, scene.truth, method=method, pfa=_PFA, split="none").pooled
        rates = (f"{result.detection_rate.value:.1%}", f"{result.false_alarm_rate.value:.2%}")
        rows.append((f"{method}: {meaning}", *rates))
    table = Table(("Detector", "Target frames detected", "Clutter frames flagged"), rows)
    pictures = detection_pictures(recording, detect(recording, pfa=_PFA))
    return Section("A small target in sea clutter", text, table, pictures)
