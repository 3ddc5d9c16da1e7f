"""The report on what was detected in radar recordings."""

import os
from collections.abc import Sequence

from apperceive.radar import Detections, Recording
from apperceive.reports import radar_plots as plots
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.radar_summary import Facts, headline, track_table


def write_detection_report(path: str | os.PathLike[str], sections: Sequence[Section]) -> None:
    """Write a page with a section for each recording."""
    lead = (
        "Which range bins hold a target, when, and at what Doppler. Bins count from 0, and "
        "Doppler is positive when the phase of I + jQ advances."
    )
    write_page(path, "Radar detections", lead, sections)


def detection_section(recording: Recording, found: Detections, facts: Facts) -> Section:
    """Return one recording's headline, longest tracks and pictures."""
    text = f"{headline(facts)} The method is {facts['method']}."
    return Section(recording.name, text, track_table(facts), detection_pictures(recording, found))


def detection_pictures(recording: Recording, found: Detections) -> list[Picture]:
    """Return the range-time map, the spectrogram of the longest track, and the scores."""
    where = (
        "Along the bins of the longest track: bare, and with the track's Doppler in red."
        if found.tracks
        else f"Of bin {plots.highest_bin(found)}, which came nearest to the threshold."
    )
    return [
        Picture(
            "Range and time",
            "Above, the power in each bin, where waves pass as bright bands. Below, the "
            "detector's scores, with the tracks in red.",
            plots.plot_range_time(recording, found),
        ),
        Picture(
            "Spectrogram",
            f"{where} The sea is a broad band, and a target a thin line.",
            plots.plot_spectrogram(recording, found),
        ),
        Picture(
            "Scores",
            "A bin is flagged while its score is above the threshold. The bins beside a target "
            "score high too if it spills into them.",
            plots.plot_scores(found),
        ),
    ]
