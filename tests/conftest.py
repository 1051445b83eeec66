import functools

import pytest
from hypothesis import HealthCheck, settings

from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.catalogue.default import DEFAULT, ensure_converted
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.local import native
from gbnf_lab.models.protocol import ModelOptions
from tests import oracle

pytest_plugins = ["tests.llama_server"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def quietly(*_):
    pass


@pytest.fixture(scope="session")
def model_path():
    """The default model, from the real cache so that it is downloaded only once."""
    return ensure_converted(DEFAULT, quietly)


@pytest.fixture(scope="session")
def model(model_path):
    return load_model(ModelOptions(str(model_path)), quietly)


@pytest.fixture
def runner(model):
    return Runner(model)


@pytest.fixture(scope="session")
def vocabularies():
    """Loads one of llama.cpp's sample vocabularies by name."""
    return functools.cache(lambda name: native.load_vocabulary(oracle.vocabulary_path(name)))


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test reads or writes the settings, presets or drafts of whoever runs it."""
    monkeypatch.setenv("GBNF_LAB_HOME", str(tmp_path / "home"))
