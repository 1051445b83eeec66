"""`gbnf-lab [FILE or PRESET]`"""

import gc

from gbnf_lab.cli import console
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.constraints.dialects import dialect_of
from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path
lazy from gbnf_lab.cli.inputs import conversation_from, settings_from
lazy from gbnf_lab.production.recording_header import is_recording
lazy from gbnf_lab.session.traffic import load_recording
lazy from gbnf_lab.storage.conversations import Conversation, is_conversation
lazy from gbnf_lab.storage.library import FIRST_PRESET, open_target, starter
lazy from gbnf_lab.tui.app import open_playground


def command(flags: RequestFlags, schema: SchemaFlags, model: ModelFlags) -> None:
    """Open the playground on a preset, grammar, request or conversation. This is the default."""
    on_terminal = console.is_terminal()
    if on_terminal:
        gc.disable()  # Until the first paint, of whose time it would take a tenth.
    start, path = None, user_path(flags.preset or "")
    traffic = load_recording(path) if is_recording(path) else None
    is_grammar = path.suffix.lower() == f".{dialect_of(path)}" and not is_conversation(path)
    if is_grammar and on_terminal and path.parent.is_dir() and not path.exists():
        start = Conversation(starter(flags.dialect or dialect_of(path), path.resolve()))
    elif traffic or not (flags.preset or flags.grammar):
        start = Conversation(open_target(FIRST_PRESET))
    if flags.prompt == "-":
        raise LabError(
            "Cannot read the prompt from a pipe", "The playground needs the keyboard. Use `run`."
        )
    start, settings = conversation_from(flags, schema, start), settings_from(model)
    if not on_terminal:
        raise LabError(
            "No terminal",
            "The playground needs one, with nothing redirected. In scripts, use `gbnf-lab run`.",
        )
    open_playground(start, settings, traffic)
