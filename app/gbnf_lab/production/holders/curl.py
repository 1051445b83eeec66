"""The request in a curl command. Its headers, host and query are left, as keys stand there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.escapes import decoded
from gbnf_lab.production.extract import Extract, Run, unescaped
from gbnf_lab.production.requests.apis import Api, api_at

_COMMAND = re.compile(
    r"^[ \t]*+(?:[$>] ++|\w++=\"?\$\(|[^#\n|]*+\| *+)?curl(?:\.exe)?(?=[ \t]+[^:=\s])", re.M
)
_GAP = re.compile(r"(?:[ \t]|[\\^`][ \t]*\r?\n)*+")  # Also as cmd and PowerShell continue a line.
_PART = re.compile(
    r"""'(?P<single>[^']*+)'
    | \$'(?P<escaped>(?:[^'\\]++|\\.)*+)'
    | "(?P<double>(?:[^"\\]++|\\.)*+)"
    | \\(?P<quoted>[^\r\n])
    | (?P<bare>(?:[^\s'"\\|;&<>$]++|\$(?!'))++)""",
    re.X | re.S,
)
_IN_DOUBLE_QUOTES = re.compile(r'\\(?:["\\$`]|\r?\n)')
_IN_HEREDOC = re.compile(r"\\(?:[\\$`]|\r?\n)")
_HEREDOC = re.compile(r"<<-? *(['\"]?)(\w+)\1[^\n]*\n")
_DATA_OPTION = re.compile(r"(?:--data(?:-raw|-binary|-ascii)?|--json)(?:=|$)|-[sSLNkvif]*d")


@dataclass(frozen=True)
class CurlCommand:
    """What a curl command sends, and to which API."""

    api: Api | None  # The one that its URL names.
    body: Extract | None  # None if it sends none, or none that is written in the script.
    body_file: str = ""  # As in `-d @request.json`.


def find_curl(text: str) -> CurlCommand | None:
    """The first command that sends a body, or else one that sends none."""
    command, done = None, 0
    while "curl" in text and (found := _COMMAND.search(text, done)):
        words, done = _words(text, found.end())
        command = _command(text, words, found.end())
        if _data(words):
            break
    return command


def _command(text: str, words: list[Extract], start: int) -> CurlCommand:
    paths = (word.text.partition("?")[0] for word in words)
    api = next(filter(None, map(api_at, paths)), None)
    data = _data(words)
    if data is None:
        return CurlCommand(api, None)
    if data.text == "@-" or data.text.startswith("$"):
        # Piped in, or kept in a variable: by custom, from a here-document.
        return CurlCommand(api, _heredoc(text, start) or _heredoc(text, 0))
    if data.text.startswith("@"):
        return CurlCommand(api, None, data.text[1:])
    return CurlCommand(api, data)


def _data(words: list[Extract]) -> Extract | None:
    for word, following in zip(words, [*words[1:], None], strict=False):
        if option := _DATA_OPTION.match(word.text):
            return following if option.end() == len(word.text) else word.after(option.end())
    return None


def _words(text: str, position: int) -> tuple[list[Extract], int]:
    """The shell's words up to the command's end, and where that is."""
    words: list[Extract] = []
    while True:
        gap = _GAP.match(text, position)
        position = gap.end() if gap else position
        runs: list[Run] = []
        while part := _PART.match(text, position):
            runs += _runs(text, part)
            position = part.end()
        if not runs:
            return words, position
        words.append(Extract.of(runs))


def _runs(text: str, part: re.Match[str]) -> Iterator[Run]:
    kind = part.lastgroup or ""
    span = Span(*part.span(kind))
    if kind == "escaped":
        yield from decoded(text, span)
    elif kind == "double":
        yield from unescaped(text, span, _IN_DOUBLE_QUOTES, _without_backslash)
    else:
        yield part[kind], span.start


def _heredoc(text: str, start: int) -> Extract | None:
    opening = _HEREDOC.search(text, start)
    closing = opening and re.compile(rf"^\t*{opening[2]}\b", re.M).search(text, opening.end())
    if not opening or not closing:
        return None
    span = Span(opening.end(), closing.start())
    if opening[1]:
        return Extract.of([(text[span.start : span.end], span.start)])
    return Extract.of(unescaped(text, span, _IN_HEREDOC, _without_backslash))


def _without_backslash(escape: str) -> str:
    return escape[1:].strip("\r\n")
