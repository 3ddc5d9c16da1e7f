"""Model files of each format version still open, and give the answers that they gave then."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from apperceive import load
from apperceive.vision import stimuli

MODELS = Path(__file__).parent / "models"


@pytest.mark.parametrize("name", ["cognit_v1", "denoiser_v1"])
def test_a_stored_model_gives_its_stored_answer(name):
    with np.load(MODELS / f"{name}_answer.npz") as answer:
        assert_allclose(load(MODELS / f"{name}.npz").transform(answer["x"]), answer["y"], atol=1e-6)


def test_a_stored_cortex_knows_its_shapes():
    cortex = load(MODELS / "cortex_v1.npz")
    assert cortex.labels_.tolist() == ["cat", "key", "key", "star"]
    (found,) = cortex.perceive(stimuli.shape("cat", 100, angle=40, mirror=True)).objects
    assert (found.label, found.pose.mirrored) == ("cat", True)
    assert_allclose((found.pose.size, found.pose.angle), (100, 40), atol=2)
