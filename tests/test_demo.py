from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from apperceive.cli import main
from apperceive.experiments import demo
from apperceive.experiments.demo_signals import doppler_line, heartbeat


@pytest.fixture(scope="module")
def sections():
    return {make: make() for make in demo.SECTIONS}


@pytest.mark.parametrize("make", [heartbeat, doppler_line])
def test_the_inputs_are_seeded(make):
    assert_array_equal(make().noisy, make().noisy)


def test_a_tenth_of_the_noise_is_twenty_decibels_better():
    example = heartbeat()
    quieter = example.truth + np.nan_to_num(example.noisy - example.truth) / 10
    assert example.snr(quieter) - example.snr(example.noisy) == pytest.approx(20)


@pytest.mark.parametrize("make", [demo.heartbeat_section, demo.doppler_section])
def test_denoising_gains_eight_decibels(sections, make):
    cells = sections[make].table.rows[0]
    before, after = (float(cell.removesuffix(" dB")) for cell in cells if cell.endswith(" dB"))
    assert after > before + 8


def test_each_kind_of_attention_lowers_the_code_error(sections):
    none, filtered, adaptive = (float(r[1]) for r in sections[demo.attention_section].table.rows)
    assert none > filtered > adaptive


def test_the_command_writes_every_section_and_prints_the_path(
    sections, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["demo"])
    path = Path("apperceive-demo", "index.html")
    assert capsys.readouterr() == (f"{path}\n", "")
    page = path.read_text(encoding="utf-8")
    assert all(f"<h2>{section.title}</h2>" in page for section in sections.values())
    assert page.count("<img") == sum(len(section.pictures) for section in sections.values())


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(ValueError, match="Cannot make the folder"):
        demo.write_demo(tmp_path / "taken")
