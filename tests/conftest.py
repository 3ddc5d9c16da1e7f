"""Settings and fixtures that the whole suite shares."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("oracles")

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keep finished tasks out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("APPERCEIVE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[float, complex], ids=["real", "complex"])
def field(request):
    return request.param


@pytest.fixture(params=["none", "filter", "adaptive"])
def attention(request):
    return request.param


@pytest.fixture(scope="session")
def recordings():
    folder = os.environ.get("APPERCEIVE_DATA")
    if not folder:
        pytest.skip("Set APPERCEIVE_DATA to the folder of real recordings.")
    return Path(folder)


@pytest.fixture(scope="session")
def cortex():
    """The built-in shapes, learnt once. Tests must not change it."""
    from apperceive.vision import Cortex, stimuli

    return Cortex().fit(*stimuli.shapes())
