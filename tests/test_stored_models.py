"""Model files of each format version still open, and give the answers that they gave then."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from apperceive import load

MODELS = Path(__file__).parent / "models"


@pytest.mark.parametrize("name", ["cognit_v1", "denoiser_v1"])
def test_a_stored_model_gives_its_stored_answer(name):
    with np.load(MODELS / f"{name}_answer.npz") as answer:
        assert_allclose(load(MODELS / f"{name}.npz").transform(answer["x"]), answer["y"], atol=1e-6)
