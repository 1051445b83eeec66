"""The user's settings file. The program only reads it."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, exists, read_text, user_path
from gbnf_lab.models.protocol import MODEL_LIMITS, ModelOptions
from gbnf_lab.places import config_folder
from gbnf_lab.storage.yaml_reader import field_names, read_yaml


@dataclass(frozen=True)
class Settings:
    """What the settings file says."""

    model: ModelOptions = field(default_factory=ModelOptions)
    model_folders: tuple[Path, ...] = ()
    theme: str = "dark"
    keys: dict[str, str] = field(default_factory=dict)

    def overridden(self, given: ModelOptions) -> Settings:
        """These settings under the given ones. Naming a model or a server replaces both."""
        if given.model and given.server:
            raise LabError("Two models", "Name a model or a server, not both.")
        base = (
            replace(self.model, model=None, server=None)
            if given.model or given.server
            else self.model
        )
        values = {
            f.name: value for f in fields(given) if (value := getattr(given, f.name)) is not None
        }
        return replace(self, model=replace(base, **values))


def settings_path() -> Path:
    return config_folder() / "settings.yaml"


def load_settings() -> Settings:
    if not exists(path := settings_path()):
        return Settings()
    keys = (*field_names(ModelOptions), "model_folders", "theme", "keys")
    top = read_yaml(read_text(path, MEGABYTE), path, keys)
    numbers = {
        key: top.get(key, int, None, {"low": low, "high": high})
        for key, (low, high) in MODEL_LIMITS.items()
    }
    folders: tuple[str, ...] = top.get("model_folders", tuple[str, ...], ())
    return Settings(
        ModelOptions(top.get("model", str, None), top.get("server", str, None), **numbers),
        tuple(path.parent / user_path(folder) for folder in folders),
        top.get("theme", str, "dark"),
        top.section("keys", None).texts(),
    )
