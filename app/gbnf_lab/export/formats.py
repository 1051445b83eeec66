"""What can be exported. Kept apart from the writers, so that listing the formats is cheap."""

from enum import StrEnum


class Format(StrEnum):
    """A kind of export, with its name in menus and its file's suffix."""

    label: str
    suffix: str

    GBNF = "gbnf", "GBNF file", ".gbnf"
    CLI = "cli", "llama.cpp command line", ".sh"
    CURL = "curl", "curl request", ".sh"
    PYTHON = "python", "llama-cpp-python script", ".py"
    OPENAI = "openai", "OpenAI client script", ".py"
    HTML = "html", "HTML page of the run", ".html"

    def __new__(cls, value: str, label: str = "", suffix: str = "") -> Format:
        member = str.__new__(cls, value)
        member._value_, member.label, member.suffix = value, label, suffix
        return member
