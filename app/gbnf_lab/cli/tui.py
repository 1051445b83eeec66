"""`gbnf-lab [PRESET or GRAMMAR]`"""

import sys
from pathlib import Path

from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.errors import LabError


def open_tui(flags: RequestFlags, schema: SchemaFlags, model: ModelFlags) -> None:
    """Open the TUI on a preset, a grammar or a saved conversation. This is the default."""
    from gbnf_lab.cli.inputs import preset_from, settings_from
    from gbnf_lab.storage.conversations import Conversation, is_conversation, load_conversation
    from gbnf_lab.storage.library import FIRST_PRESET, open_target

    start = None
    if flags.preset and is_conversation(Path(flags.preset)):
        start = load_conversation(Path(flags.preset))
    elif not (flags.preset or flags.grammar):
        start = Conversation(open_target(FIRST_PRESET))
    if flags.prompt == "-":
        raise LabError(
            "Cannot read the prompt from a pipe", "The TUI needs the keyboard. Use `run`."
        )
    preset = preset_from(flags, schema, start.preset if start else None)
    settings = settings_from(model)
    if not all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise LabError(
            "No terminal",
            "The TUI needs one, with nothing redirected. In scripts, use `gbnf-lab run`.",
        )
    from gbnf_lab.tui.app import LabApp

    app = LabApp(Conversation(preset, start.turns if start else ()), settings)
    app.run()
    sys.exit(app.return_code or 0)
