import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.storage.settings import load_settings, settings_path


def test_the_command_line_overrides_the_file():
    write_text(settings_path(), "server: http://localhost:8080\nthreads: 3\nkeys: {run: f11}")
    settings = load_settings().overridden(ModelOptions("mine.gguf"))
    assert (settings.model, settings.keys) == (ModelOptions("mine.gguf", threads=3), {"run": "f11"})


def test_a_mistake_names_its_line():
    write_text(settings_path(), "theme: light\nthreads: many")
    with pytest.raises(LabError, match=r"settings\.yaml:2: threads must be a whole number"):
        load_settings()
