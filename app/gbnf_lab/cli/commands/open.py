"""`gbnf-lab [PRESET or GRAMMAR]`"""

import sys
from dataclasses import replace

from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.constraints.dialects import dialect_of, named_dialect
from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path


def command(flags: RequestFlags, schema: SchemaFlags, model: ModelFlags) -> None:
    """Open the TUI on a preset, a grammar or a saved conversation. This is the default."""
    from gbnf_lab.cli.inputs import preset_from, settings_from
    from gbnf_lab.storage.conversations import Conversation, is_conversation, load_conversation
    from gbnf_lab.storage.library import FIRST_PRESET, open_target, starter

    on_terminal = all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    start, path = None, user_path(flags.preset or "")
    is_new = named_dialect(path) and path.parent.is_dir() and not path.exists()
    if is_conversation(path):
        start = load_conversation(path)
    elif is_new and on_terminal:
        start = Conversation(starter(flags.dialect or dialect_of(path), path.resolve()))
    elif not (flags.preset or flags.grammar):
        start = Conversation(open_target(FIRST_PRESET))
    if flags.prompt == "-":
        raise LabError(
            "Cannot read the prompt from a pipe", "The TUI needs the keyboard. Use `run`."
        )
    preset = preset_from(flags, schema, start.preset if start else None)
    settings = settings_from(model)
    if not on_terminal:
        raise LabError(
            "No terminal",
            "The TUI needs one, with nothing redirected. In scripts, use `gbnf-lab run`.",
        )
    from gbnf_lab.tui.app import LabApp

    app = LabApp(replace(start, preset=preset) if start else Conversation(preset), settings)
    app.run()
    sys.exit(app.return_code or 0)
