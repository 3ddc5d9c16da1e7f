import re
from pathlib import Path

import numpy as np
import pytest

from apperceive.reports import denoising
from apperceive.reports.denoising import denoising_pictures, write_report
from apperceive.reports.signal_plots import outline, plot_spectrograms, spectrogram
from apperceive.reports.signal_summary import Run
from apperceive.signals import Denoiser
from apperceive.support.signal_files import SignalFile


def tone(n_samples):
    return np.sin(np.arange(n_samples) / 5) + np.random.default_rng(0).normal(0, 0.2, n_samples)


@pytest.fixture(scope="module")
def denoiser():
    return Denoiser(16, 4, 6).fit(tone(400))


@pytest.fixture(scope="module")
def page(denoiser, tmp_path_factory):
    samples = np.stack([tone(400), tone(400)], axis=1)
    signal = SignalFile(samples, 100.0, ("<b>$x^$</b>", "last"), path=Path("<script>.csv"))
    path = tmp_path_factory.mktemp("report") / "page.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(denoising, "SHOWN_CHANNELS", 1)
        write_report(
            path, Run.shared(signal, denoiser, denoiser.prepare(signal.samples).conditions())
        )
    return path.read_text(encoding="utf-8")


def test_a_page_needs_no_other_file(page):
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links)
    assert sum(link.startswith("data:image/png") for link in links) == 5
    assert "url(" not in page


def test_names_stay_text(page):
    assert "&lt;b&gt;$x^$&lt;/b&gt;" in page
    assert "&lt;script&gt;.csv" in page
    assert "<b>" not in page
    assert "<script" not in page


def test_a_page_says_when_channels_are_left_out(page):
    assert "the first 1 of the 2 channels" in page


def test_the_table_counts_the_channels_it_leaves_out_and_json_has_all(denoiser):
    signal = SignalFile(np.tile(tone(400), (20, 1)).T, None, tuple(map(str, range(20))))
    run = Run.shared(signal, denoiser, denoiser.prepare(signal.samples).conditions())
    assert run.table().rows[-1][0] == "and 4 more"
    assert run.to_json({}).count("noise_level") == 20


def test_a_long_signal_is_coded_only_in_an_excerpt_that_has_data(denoiser, monkeypatch):
    x, lengths = tone(200_000), []
    noisy = np.where(np.arange(len(x)) < 190_000, np.nan, x)

    def encode(excerpt):
        lengths.append(len(excerpt))
        return Denoiser.encode(denoiser, excerpt)

    monkeypatch.setattr(denoiser, "encode", encode)
    pictures = denoising_pictures(noisy, x, denoiser, None)
    assert max(lengths) < 5000
    assert "excerpt" in pictures[-1].caption


@pytest.mark.parametrize("x", [np.full(300, 3.0), tone(8), 1e-12 * tone(300)], ids=len)
def test_constant_short_and_faint_signals_are_drawn(denoiser, x):
    pictures = denoising_pictures(x, denoiser.transform(x), denoiser, None)
    assert all(picture.data_uri().startswith("data:image/png") for picture in pictures)


def test_an_outline_is_short_and_keeps_a_lone_spike():
    x = np.zeros(1_000_003)
    x[[654_321, 654_322, -1]] = 5, np.nan, -2
    places, values = outline(x)
    assert len(values) <= 4000
    assert (values.max(), values.min()) == (5, -2)
    assert abs(places[values.argmax()] - 654_321) < 501


@pytest.mark.parametrize(("part", "lowest", "line"), [(np.array, -500, -125), (np.real, 0, 125)])
def test_a_line_is_drawn_at_its_frequency_on_one_colour_scale(part, lowest, line):
    x = part(np.exp(-2j * np.pi * 125 * np.arange(2000) / 1000))
    before, after = (axes.images[0] for axes in plot_spectrograms(x, x / 10, 1000.0).axes[:2])
    assert before.get_extent() == pytest.approx([0, 2, lowest, 500])
    column = before.get_array()[:, 200]
    assert np.linspace(lowest, 500, len(column))[column.argmax()] == pytest.approx(line, abs=8)
    assert before.get_clim() == after.get_clim()
    assert after.get_array().max() == pytest.approx(-20)


def test_a_spectrogram_is_blank_only_inside_a_long_gap():
    x = tone(4000)
    x[::50] = x[1000:2000] = np.nan
    blank = np.isnan(spectrogram(x)).all(axis=0)
    assert blank[110:190].all()
    assert not blank[:100].any()
    assert not blank[200:].any()
