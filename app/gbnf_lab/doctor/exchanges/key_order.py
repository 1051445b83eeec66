"""An optional key that an engine's grammar moved, and that the model then never wrote."""

import re
from itertools import pairwise

from gbnf_lab.convert.documents.json_text import parse_json
from gbnf_lab.convert.documents.paths import containers, steps_of
from gbnf_lab.doctor.finding import Finding, Rank, wanted
from gbnf_lab.generation.trace import Branch
from gbnf_lab.production.engines.quirks import Effect
from gbnf_lab.production.exchange import Exchange
from gbnf_lab.production.requests.validity import is_json
from gbnf_lab.production.suspects import suspects
from gbnf_lab.text import quote, shorten

LIKELY = 0.2  # Of the model's probability.

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def key_left_out(branch: Branch, exchange: Exchange) -> Finding | None:
    """A moved key that the reply lacks, though the model wanted it or the prompt speaks of it."""
    replies: dict[str | None, str] = {call.name: call.arguments for call in exchange.calls}
    replies = replies or {None: exchange.reply}
    for moved in suspects(exchange) if branch.complete else ():
        if moved.code != Effect.REORDERS.code or not is_json(text := replies.get(moved.tool, "")):
            continue
        key = steps_of(moved.pointer or "#/")[-1]
        objects = (one for _, one in containers(parse_json(text)) if isinstance(one, dict))
        if key in (written := {name for one in objects for name in one}):
            continue
        step, sign = _wish_for(branch, key) or (None, _mention_of(branch, key, written))
        if sign:
            message = (
                f"The reply lacks {quote(shorten(key, 80))}, though {sign}. {moved.message} "
                "List it last, or require it and allow null."
            )
            return Finding(moved.code, Rank.DOUBT, message, step)
    return None


def _wish_for(branch: Branch, key: str) -> tuple[int, str] | None:
    """The step at which the model set out to write the key and was refused, with a clause on it."""
    for index, (before, step) in enumerate(pairwise(branch.steps), 1):
        wish = step.overruled
        if not (wish and wish.probability >= LIKELY and before.text.endswith('"')):
            continue
        if len(wish.token.text) > 1 and key.startswith(wish.token.text):
            return index, f"at token {index + 1} the model wanted {wanted(wish)}"
    return None


def _mention_of(branch: Branch, key: str, written: set[str]) -> str:
    """A clause, if the last message has each word that sets the key apart from those written.

    Beside a key `number`, "PO 88231" speaks of `po_number`.
    """
    words = _words(key) - _words(" ".join(written))
    return "the prompt speaks of it" if words and words <= _words(branch.request.prompt) else ""


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
