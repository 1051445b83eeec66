"""A server's answer in any API, streamed or whole, read a line at a time."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from gbnf_lab.constraints.protocol import NO_ID
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.production.exchange import ToolCall
from gbnf_lab.production.requests.apis import Body, member, objects_at, text_at
from gbnf_lab.text import shorten

_MOST_ERROR = 1000
_REVEALED = ("generation_settings", "prompt", "stopping_word")
_MOST_SPLIT_BYTES = 200_000
_WORD = re.compile(rb"\s*+\S+|\s+")


class Logprob(NamedTuple):
    """A token as a server lists it. Only llama-server gives ids."""

    id: int
    piece: bytes
    probability: float


class ReplyPiece(NamedTuple):
    """A token of the reply, or a stretch of its text that came with no probabilities."""

    chosen: Logprob
    ranking: tuple[Logprob, ...] = ()
    aside: int = 0  # Its leading bytes that come before the answer: reasoning, or markup.


class Ending(Enum):
    """How a server says that an answer ended."""

    FINISHED = auto()
    LIMIT = auto()


@dataclass
class ServerAnswer:
    """A server's answer, as far as it has been read."""

    pieces: list[ReplyPiece] = field(default_factory=list)
    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: dict[object, ToolCall] = field(default_factory=dict)
    ending: Ending | None = None
    error: str = ""
    model: str = ""
    build: str = ""
    prompt_tokens: int = 0
    tokens: int = 0
    revealed: Body = field(default_factory=dict)  # llama-server's own account of the request.
    _unread: list[bytes] = field(default_factory=list)

    def feed(self, line: bytes) -> None:
        """Takes a server-sent event, a line of NDJSON, or a line of one JSON document."""
        name, _, data = line.partition(b":")
        if name in (b"data", b"error"):
            event = parse_object(data)
            self._take({"error": event or _text(data)} if name == b"error" else event)
        elif not self._unread and (event := parse_object(line)):
            self._take(event)
        elif name not in (b"", b"event", b"id", b"retry") and line.strip():
            self._unread.append(line)

    def close(self, status: int) -> None:
        rest = b"\n".join(self._unread)
        self._unread.clear()
        self._take(parse_object(rest))
        if status >= 400 and not self.error:
            self.error = shorten(_text(rest), _MOST_ERROR) or "It gave no reason."

    def _take(self, event: Body) -> None:
        if (kind := text_at(event, "type")).startswith("response."):
            self._take_response_event(kind, event)
        elif "output" in event:
            self._take_response(event, is_whole=True)
        else:
            self._take_completion(event)
        problem = event.get("error") or event.get("detail") or member(event, "response", "error")
        if problem := problem or (event.get("object") == "error" and event):
            said = problem if isinstance(problem, str) else text_at(problem, "message")
            self.error = shorten(_clean(said or json_text(problem)), _MOST_ERROR)
        self.model = _clean(text_at(event, "model")) or self.model
        self.build = _clean(text_at(event, "system_fingerprint")) or self.build

    def _take_completion(self, event: Body) -> None:
        """Reads a chat or text completion of OpenAI's, llama-server's or Ollama's."""
        choice = next((one for one in objects_at(event, "choices") if not one.get("index")), {})
        message = choice.get("delta") or choice.get("message") or event.get("message")
        places = ((message, "content"), (choice, "text"), (event, "content"), (event, "response"))
        thoughts = (text_at(message, key) for key in ("reasoning_content", "reasoning", "thinking"))
        listed = objects_at(choice, "logprobs", "content") or objects_at(event, "logprobs")
        reason = choice.get("finish_reason") or event.get("done_reason") or event.get("stop_type")
        is_last = bool(reason or event.get("done") or event.get("stop"))
        self._add(
            next(filter(None, (text_at(*place) for place in places)), ""),
            next(filter(None, thoughts), text_at(event, "thinking")),
            listed or objects_at(event, "completion_probabilities"),
            is_whole=is_last and not self.pieces,
        )
        for call in objects_at(message, "tool_calls"):
            is_part = isinstance(call.get("index"), int) and "delta" in choice
            self._add_call(call["index"] if is_part else object(), call.get("function"))
        if is_last:
            self.ending = Ending.LIMIT if reason in ("length", "limit") else Ending.FINISHED
        self._count(event)
        if member(told := event.get("__verbose", event), "generation_settings"):
            self.revealed = {key: told.get(key) for key in _REVEALED}
            self._count(told)

    def _take_response_event(self, kind: str, event: Body) -> None:
        if kind == "response.output_text.delta":
            self._add(text_at(event, "delta"), "", objects_at(event, "logprobs"))
        elif kind.startswith("response.reasoning") and kind.endswith("text.delta"):
            self._add("", text_at(event, "delta"), [])
        elif kind in ("response.completed", "response.incomplete"):
            self._take_response(member(event, "response"), is_whole=not self.pieces)

    def _take_response(self, response: Any, *, is_whole: bool) -> None:
        for item in objects_at(response, "output"):
            parts = objects_at(item, "content") or objects_at(item, "summary")
            text = "".join(text_at(part, "text") for part in parts)
            if item.get("type") == "function_call":
                self._add_call(object(), item)
            elif is_whole and item.get("type") == "reasoning":
                self._add("", text, [])
            elif is_whole:
                self._add(text, "", [])
        is_cut = member(response, "status") == "incomplete"
        self.ending = Ending.LIMIT if is_cut else Ending.FINISHED
        self._count(response)

    def _count(self, event: Any) -> None:
        def first(*names: str) -> int:
            counts = (member(event, "usage", name) or member(event, name) for name in names)
            return next((count for count in counts if isinstance(count, int)), 0)

        read = first("prompt_tokens", "input_tokens", "prompt_eval_count", "tokens_evaluated")
        written = first("completion_tokens", "output_tokens", "eval_count", "tokens_predicted")
        self.prompt_tokens, self.tokens = read or self.prompt_tokens, written or self.tokens

    def _add_call(self, key: object, function: Any) -> None:
        """Adds a call, or a part of a streamed one. Ollama gives the arguments as an object."""
        earlier, given = self.calls.get(key, ToolCall("", "")), member(function, "arguments")
        arguments = json_text(given) if isinstance(given, dict) else text_at(function, "arguments")
        name = text_at(function, "name") or earlier.name
        self.calls[key] = ToolCall(_clean(name), earlier.arguments + _clean(arguments))

    def _add(
        self, content: str, reasoning: str, listed: Sequence[Body], *, is_whole: bool = False
    ) -> None:
        content, reasoning = _clean(content), _clean(reasoning)
        self.content += [content] if content else []
        self.reasoning += [reasoning] if reasoning else []
        measured = [_piece(entry) for entry in listed]
        said, spelled = (reasoning + content).encode(), b"".join(p.chosen.piece for p in measured)
        # A whole answer lists every token, with the markup that the text leaves out.
        if is_whole and spelled and (start := spelled.rfind(content.strip().encode())) >= 0:
            self.pieces += _set_aside(measured, start)
            return
        if not said.endswith(spelled):
            measured, spelled = [], b""
        held_back = said[: len(said) - len(spelled)]
        split = len(reasoning.encode())
        unmeasured = [*_words(held_back[:split]), *_words(held_back[split:])]
        self.pieces += _set_aside(unmeasured + measured, split)


def _set_aside(pieces: list[ReplyPiece], count: int) -> list[ReplyPiece]:
    marked = []
    for piece in pieces:
        marked.append(piece._replace(aside=max(min(count, len(piece.chosen.piece)), 0)))
        count -= len(piece.chosen.piece)
    return marked


def _words(text: bytes) -> list[ReplyPiece]:
    """Text with no tokens, in pieces that are small enough to point at."""
    words = _WORD.findall(text) if len(text) < _MOST_SPLIT_BYTES else [text]
    return list(map(_unmeasured, words))


def _unmeasured(text: bytes) -> ReplyPiece:
    return ReplyPiece(Logprob(NO_ID, text, 0.0))


def _piece(entry: Body) -> ReplyPiece:
    chosen, ranking = _logprob(entry), tuple(map(_logprob, objects_at(entry, "top_logprobs")))
    # llama-server joins the tokens of one character, and ranks only the last, from inside it.
    if (
        ranking
        and _is_inside_character(ranking[0].piece)
        and not _is_inside_character(chosen.piece)
    ):
        return _unmeasured(chosen.piece) if chosen.piece else ReplyPiece(chosen)
    return ReplyPiece(chosen, ranking)


def _is_inside_character(piece: bytes) -> bool:
    return b"\x80" <= piece[:1] < b"\xc0"


def _logprob(entry: Body) -> Logprob:
    codes, logprob, token = entry.get("bytes"), entry.get("logprob"), entry.get("id")
    try:
        piece = (
            bytes(codes) if isinstance(codes, list) else _clean(text_at(entry, "token")).encode()
        )
    except TypeError, ValueError:
        piece = b""
    is_likely = isinstance(logprob, int | float) and logprob > -1000
    probability = math.exp(min(entry["logprob"], 0)) if is_likely else 0.0
    return Logprob(token if isinstance(token, int) and token >= 0 else NO_ID, piece, probability)


def parse_object(data: bytes) -> Body:
    """The JSON object, or an empty one for anything else."""
    try:
        value = json.loads(data.decode(errors="replace"))
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def _text(data: bytes) -> str:
    return data.decode(errors="replace").strip()


def _clean(text: str) -> str:
    """The text without halves of surrogate pairs, which JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()
