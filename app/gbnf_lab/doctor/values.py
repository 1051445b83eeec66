"""Values that the grammar bent into something that the model did not mean.

A model is overruled all the time at keys and punctuation, and often harmlessly inside a value, as
when a phone number loses its dashes. What the prompt holds tells the two apart.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.doctor.fields import ReplyFields, field_name
from gbnf_lab.doctor.finding import Finding, Rank, wanted
from gbnf_lab.doctor.variants import with_format_hint
from gbnf_lab.generation.request import Mode
from gbnf_lab.generation.trace import Branch, Candidate
from gbnf_lab.text import percent, quote, shorten

MOSTLY = 0.9  # Of the model's probability, rejected.
FIRM = 0.5  # The probability of a wish that is more than one guess among many.
_WORD = re.compile(r"[^\W_]+")


class _Clash(NamedTuple):
    """A step inside a value at which the grammar overruled the model."""

    step: int
    wish: Candidate
    name: str
    before: str  # The value up to the step,
    after: str  # and from it on.
    is_number: bool = False
    is_listed: bool = False  # The grammar spells the value out, as it does for an enum.

    @property
    def value(self) -> str:
        return self.before + self.after


def value_forced(branch: Branch) -> Finding | None:
    wishes = {
        index: step.overruled
        for index, step in enumerate(branch.steps)
        if index and step.overruled and step.rejected_mass >= MOSTLY and not step.forced
    }
    if not wishes:
        return None
    fields = ReplyFields(branch)
    given = "\n".join(message.content for message in branch.request.messages).lower()
    if fields.locations:
        bent = [one for one in _in_fields(branch, fields, wishes) if _is_bent(one, given)]
    else:
        bent = [one for one in _in_text(branch, fields, wishes) if _is_miscopied(one, given)]
    return _finding(branch, bent) if bent else None


def _finding(branch: Branch, bent: list[_Clash]) -> Finding:
    first, step = bent[0], branch.steps[bent[0].step]
    place = f"After {quote(first.before[-30:])}" if first.before else "At its start"
    value = first.value if first.is_number else quote(shorten(first.value, 60))
    message = (
        f"The grammar forced {value} on {first.name}, a value that the model did not mean. "
        f"{place} it wanted {wanted(first.wish)}, and {percent(step.rejected_mass)} of its "
        "probability was rejected."
    )
    if others := list(dict.fromkeys(one.name for one in bent if one.name != first.name)):
        message += f" The same befell {shorten(', '.join(others), 120)}."
    message += " Ask for the format in the prompt, or allow the value as the model writes it."
    remedy = with_format_hint(branch.request) if branch.request.mode is Mode.CHAT else None
    return Finding("value-forced", Rank.CAUSE, message, first.step, spans_of(step.expected), remedy)


def _in_fields(
    branch: Branch, fields: ReplyFields, wishes: dict[int, Candidate]
) -> Iterator[_Clash]:
    for path, (_, span) in fields.locations.items():
        text = fields.text_of(path)
        is_number = text[0] in "-0123456789"
        if not (is_number or (text[0] == '"' and text[1:].endswith('"'))):
            continue
        start, end = span if is_number else (span.start + 1, span.end - 1)
        first = fields.step_at(start - is_number)  # A sign comes in one token with its space.
        indexes = range(first, min(fields.step_at(end) + 1, len(branch.steps)))
        inside = (branch.steps[index] for index in indexes if fields.offset_of(index) < end)
        is_listed = all(one.label.startswith('"') for step in inside for one in step.matched)
        for index in indexes:
            if index in wishes and (at := fields.offset_of(index)) >= start - is_number:
                parts = fields.text[start:at], fields.text[max(at, start) : end]
                yield _Clash(index, wishes[index], field_name(path), *parts, is_number, is_listed)


def _in_text(branch: Branch, fields: ReplyFields, wishes: dict[int, Candidate]) -> Iterator[_Clash]:
    """The clashes outside JSON, where a value is a run with no space, named by its rule."""
    for index, wish in wishes.items():
        at, rule = fields.offset_of(index), branch.steps[index].rule
        before = re.split(r"\s", fields.text[max(at - 80, 0) : at])[-1]
        after = re.split(r"\s", fields.text[at : at + 80])[0]
        yield _Clash(index, wish, rule if rule not in ("", "root") else "the reply", before, after)


def _is_bent(clash: _Clash, given: str) -> bool:
    wish = clash.wish.token.text.lower()
    if not wish or clash.wish.token.is_end:
        return False
    if clash.is_number and not clash.before:
        return wish.endswith("-") and _is_whole_in(f"-{clash.value}", given)
    if not clash.before:
        return _is_replaced(clash, wish, given)
    if clash.is_number:
        return wish[0] in ".0123456789" and not _is_whole_in(clash.value, given)
    if not clash.after:
        return _is_cut(clash, wish, given)
    if clash.is_listed or _is_whole_in(clash.value, given):
        return False
    if _WORD.search(wish):
        return True
    # A separator that is dropped, added or exchanged for another leaves the value as it was.
    joint = clash.before[-1] + clash.after[0]
    return (joint.isdigit() or joint.isalpha()) and _bare(clash.value) not in _bare(given)


def _is_replaced(clash: _Clash, wish: str, given: str) -> bool:
    """Whether the model set out to copy a word of the prompt, and wrote one that is not there."""
    value, word = clash.value.lower(), wish.strip()
    if clash.wish.probability < FIRM or not word.isalnum() or word[:3] == value[: len(word[:3])]:
        return False
    is_copied = any(one.startswith(word) for one in _WORD.findall(given))
    has_source = any(_is_whole_in(part, given) for part in _WORD.findall(value))
    return is_copied and not has_source


def _is_cut(clash: _Clash, wish: str, given: str) -> bool:
    """Whether the value had to end while the model was in the middle of it."""
    if wish[0] == '"' or clash.is_listed or clash.wish.probability < FIRM:
        return False
    in_prose = not clash.before[-1].isdigit() and " " in clash.before and bool(_WORD.search(wish))
    return in_prose or (clash.before.rstrip().lower() + wish in given and wish[-1].isalnum())


def _is_miscopied(clash: _Clash, given: str) -> bool:
    """Whether the model was copying the prompt's number, and had to go on with other digits."""
    digits, wish = re.search(r"\d+\Z", clash.before), clash.wish.token.text.lower()
    if not (digits and clash.after[:1].isdigit() and (wish == "." or _WORD.search(wish))):
        return False
    return digits[0] + wish in given and not _is_whole_in(clash.value, given)


def _is_whole_in(value: str, given: str) -> bool:
    """Whether the text holds the value, and not just as part of a longer word or number."""
    return bool(re.search(rf"(?<!\w){re.escape(value.lower())}(?!\w|\.\d)", given))


def _bare(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))
