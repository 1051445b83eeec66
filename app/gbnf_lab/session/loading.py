"""From what a user names to a preset with its turns, and to the request that a run makes."""

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.evaluate.inputs import first_request
from gbnf_lab.files import user_path
from gbnf_lab.generation.request import Request
from gbnf_lab.session.chat.turns import last_turn, request_at, without_deleted_text
from gbnf_lab.storage.conversations import Conversation, is_conversation, load_conversation
from gbnf_lab.storage.library import open_target


def open_conversation(name: str, dialect: Dialect | None = None) -> Conversation:
    """A saved conversation, or whatever else the name stands for as one with no turns."""
    if not is_conversation(path := user_path(name)):
        return Conversation(open_target(name, dialect))
    saved = load_conversation(path)
    turns = without_deleted_text(saved.turns, saved.preset.history)
    return Conversation(saved.preset, turns, saved.path)


def request_of(conversation: Conversation) -> Request:
    """What trying the prompt would ask for, if the conversation were opened in the playground."""
    turns = conversation.turns
    return request_at(first_request(conversation.preset), turns, last_turn(turns))
