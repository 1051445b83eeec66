"""`gbnf-lab models`"""

import dataclasses

from gbnf_lab.cli import console
from gbnf_lab.cli.options import Json
from gbnf_lab.text import file_size
lazy from gbnf_lab.models.catalogue.discover import discover
lazy from gbnf_lab.storage.settings import load_settings, settings_path


def command(as_json: Json = False) -> None:
    """List the GGUF files that are already on this machine."""
    found = discover(load_settings().model_folders)
    if as_json:
        rows = [dataclasses.asdict(model) | {"path": str(model.path)} for model in found]
        console.result_json({"models": rows})
    elif found:
        console.table(
            [("name", "size", "quantisation", "context", "from", "path")]
            + [
                (
                    m.name,
                    file_size(m.size),
                    m.quantisation,
                    str(m.context or "?"),
                    m.source,
                    str(m.path),
                )
                for m in found
            ]
        )
    else:
        console.say(f"No GGUF files found. Add model_folders to {settings_path()}.")
