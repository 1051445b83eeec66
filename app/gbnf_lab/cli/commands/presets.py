"""`gbnf-lab presets`"""

from gbnf_lab.cli import console
from gbnf_lab.cli.options import Json
lazy from gbnf_lab.storage.library import entries


def command(as_json: Json = False) -> None:
    """List the presets of this project, the user's own and the bundled ones."""
    rows = [
        {"key": entry.key, "origin": entry.origin, "path": str(entry.path), "about": entry.about()}
        for entry in entries()
    ]
    if as_json:
        console.result_json({"presets": rows})
    else:
        console.table([(row["key"], row["origin"], row["about"]) for row in rows])
