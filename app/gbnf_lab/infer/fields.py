"""Describes a column as one field: fixed text, a closed set, a number, a word or free text."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.charsets import CharSet
from gbnf_lab.grammar.build.expressions import (
    Expression,
    Nonterminal,
    Text,
    chars,
    choice,
    repeat,
    sequence,
)
from gbnf_lab.grammar.regex.ecmascript import respell
from gbnf_lab.grammar.regex.patterns import parse_pattern
from gbnf_lab.infer.classes import (
    HEX_LETTERS,
    LOWER,
    SPACE,
    UPPER,
    all_but,
    has_rare_marks,
    widened,
)
from gbnf_lab.infer.notations import COMMON_SETS, KNOWN_WORDS, NOTATIONS
from gbnf_lab.infer.pieces import WORD, Column, Pieces, kinds_of, text_of

PART_BITS = 4  # What each part of a grammar costs to state.
_WORD_BITS = 9  # A word out of a few hundred.
_DIGIT_BITS = 3.3
ENOUGH = 8  # Samples, for what they all share to be more than chance.
_NUMBER = re.compile(r"([-+]?)([0-9]+)(?:\.([0-9]+))?")


class Description(NamedTuple):
    """A grammar for a column, and the bits that it takes to state both. Fewer is likelier."""

    bits: float
    expression: Expression


class Background(NamedTuple):
    """What the samples as a whole say about each of their fields."""

    samples: int
    delimiters: str  # The marks that nearly all of them have.


def is_closed(values: Sequence[str]) -> bool:
    """Whether values repeat so much that a further sample would hardly bring a new one."""
    counts = Counter(values)
    seen_once = sum(count == 1 for count in counts.values())
    is_few = len(counts) <= 5 and seen_once <= 1 and len(values) >= max(2 * len(counts), 5)
    return is_few or (not seen_once and len(values) >= 3 * len(counts))


def room_for(longest: int, least: int) -> int:
    """A round bound with room to spare."""
    bound = least
    while bound < 2 * longest:
        bound *= 2
    return bound


def choice_bits(outcomes: Iterable[object]) -> float:
    """The bits that it takes to say which outcome each sample has."""
    counts = Counter(outcomes)
    total = counts.total()
    return sum(count * math.log2(total / count) for count in counts.values())


def describe_field(column: Column, background: Background) -> Description:
    """A column with no empty stretch as one field. Free text takes only the delimiters seen."""
    texts = [text_of(pieces) for pieces in column]
    kinds = {pieces[0].kind if len(pieces) == 1 else "" for pieces in column}
    distinct = list(dict.fromkeys(texts))
    if len(kinds) == 1 and (name := kinds.pop()) in NOTATIONS:
        return Description(PART_BITS + _value_bits(column), _patterned(name, NOTATIONS[name]))
    for name, words in KNOWN_WORDS:
        if set(distinct) <= set(words):
            return Description(PART_BITS + choice_bits(texts), _listed(name, tuple(words)))
    listing = (
        PART_BITS + choice_bits(texts) + _value_bits(dict(zip(texts, column, strict=True)).values())
    )
    if len(distinct) == 1 and _is_fixed(distinct[0], len(texts), background):
        return Description(listing, Text(distinct[0]))
    if all(numbers := [_NUMBER.fullmatch(text) for text in texts]):
        bits = PART_BITS + _DIGIT_BITS * sum(map(str.isdigit, "".join(texts)))
        number = _number(list(filter(None, numbers)), background)
        return Description(bits + choice_bits(map(len, column)), number)
    if all(not text.strip(" ") for text in distinct):
        return Description(listing, repeat(Text(" "), 1, room_for(max(map(len, texts)), 8)))
    if (known := _known_set(distinct)) and (len(texts) < ENOUGH or not _is_set(texts)):
        return Description(listing, known)
    if _is_set(texts):
        return Description(listing, _listed(_set_name(distinct), tuple(sorted(distinct))))
    return _free(column, texts, background.delimiters)


def describe_prose(column: Column, background: Background) -> Description:
    """Plain words with single spaces, or else any text without the format's delimiters."""
    texts = [text_of(pieces) for pieces in column]
    if _is_set(texts):
        return describe_field(column, background)
    # Its length is charged flatly, or else it would pay to split words off.
    bits = PART_BITS + _value_bits(column) + 2 * len(column)
    if not all(re.fullmatch(r"[^\W\d_]+( [^\W\d_]+)*", text) for text in texts):
        return Description(bits + sum(map(len, column)), _text(texts, background.delimiters))
    words = " ".join(texts).split()
    word = _spelled("word", widened(words), widened(words), 1, room_for(max(map(len, words)), 32))
    return Description(bits, _words(word, room_for(max(text.count(" ") for text in texts), 8)))


def describe_string(column: Column, background: Background) -> Description | None:
    """The column as any string in double quotes, unless its words are a closed set."""
    insides = [one[0].inside for one in column if len(one) == 1 and one[0].kind == '""']
    texts = [text_of(inside or ()) for inside in insides]
    if len(texts) < len(column) or not all(re.fullmatch(r"[^\W\d]+( \w+)*", t) for t in texts):
        return None
    if _is_set(texts) or (len(set(texts)) == 1 and _is_fixed(texts[0], len(texts), background)):
        return None
    bits = 2 * PART_BITS + _value_bits(column) + sum(len(inside or ()) for inside in insides)
    longest = room_for(max(map(len, texts)), 64)
    return Description(bits, _patterned("string", rf'"[^"\x00-\x1F]{{0,{longest}}}"'))


def _value_bits(stretches: Iterable[Pieces]) -> float:
    """The bits of the pieces' own texts, once their kinds are known."""
    bits = 0.0
    for pieces in stretches:
        for piece in pieces:
            if piece.inside is not None:
                bits += _value_bits([piece.inside])
            elif piece.kind == WORD:
                bits += min(_WORD_BITS, 5 * len(piece.text))
            else:
                bits += _DIGIT_BITS * sum(map(str.isalnum, piece.text))
    return bits


def _is_fixed(text: str, count: int, background: Background) -> bool:
    if re.search("[0-9]", text):
        return count >= ENOUGH and not re.search("[0-9]{4}|[0-9]:[0-9]", text)  # Dates move on.
    words = len(re.findall(r"[^\W_]+", text))
    return not words or (count > 1 and (words > 1 or count >= min(background.samples, 4)))


def _is_set(texts: list[str]) -> bool:
    if any(re.search("[0-9]", text) for text in texts):
        return False
    worded = [bool(re.search(r"\w", text)) for text in texts]
    if not all(worded):
        return not any(worded) and max(map(len, texts)) <= 4
    return len(set(texts)) > 1 and is_closed(texts) and all(text == text.strip() for text in texts)


def _set_name(values: list[str]) -> str:
    folded = {value.lower() for value in values}
    if known := next((name for name, words in COMMON_SETS.items() if folded <= set(words)), None):
        return known
    if not re.search(r"\w", values[0]):
        return "mark"
    return " or ".join(sorted(folded)) if len(folded) == 2 else "kind"


def _known_set(values: list[str]) -> Expression | None:
    """The whole of a common set of words, of which the samples show too few to close it."""
    for name, words in COMMON_SETS.items():
        for spell in (str.upper, str.lower):
            if len(values) > 1 and set(values) <= set(whole := tuple(map(spell, words))):
                return _listed(name, whole)
    return None


def _number(numbers: list[re.Match[str]], background: Background) -> Expression:
    signs = "".join(number[1] for number in numbers)
    wholes = [number[2] for number in numbers]
    fractions = [number[3] for number in numbers if number[3]]
    is_signed = len(numbers) >= ENOUGH and all(number[1] for number in numbers)
    pattern = f"[-{'+' * ('+' in signs)}]{'' if is_signed else '?'}" if signs else ""
    width = len(wholes[0])
    is_padded = any(len(whole) > 1 and whole[0] == "0" for whole in wholes)
    is_varied = len(set(wholes)) > len(wholes) / 2
    is_digit = width == 1 and len(wholes) >= max(background.samples, 4)
    is_even = is_digit or width >= 4 or (len(wholes) >= ENOUGH and not is_varied)
    is_code = is_even and not (fractions or signs)
    if all(len(whole) == width for whole in wholes) and (is_padded or is_code):
        pattern += rf"\d{{{width}}}"
        name = (
            "decimal"
            if fractions
            else "offset"
            if signs
            else "digit"
            if width == 1
            else f"digits-{width}"
        )
    else:
        pattern += rf"\d{{1,{room_for(max(map(len, wholes)), 10)}}}"
        name = "decimal" if fractions else "integer" if signs else "number"
    if fractions:
        places = {len(fraction) for fraction in fractions}
        is_even = len(places) == 1 and len(fractions) >= ENOUGH
        count = max(places) if is_even else f"1,{room_for(max(places), 6)}"
        pattern += rf"(\.\d{{{count}}}){'?' * (len(fractions) < len(numbers))}"
    return _patterned(name, pattern)


def _free(column: Column, texts: list[str], delimiters: str) -> Description:
    """A word, a code or some text, by the classes of characters that it holds."""
    if letters := _hex_letters(column, texts):
        bits = PART_BITS + _DIGIT_BITS * sum(map(len, texts))
        members = letters | charsets.DIGITS
        return Description(bits, _spelled("hex", members, members, *_lengths(texts, 2)))
    bits = PART_BITS + _value_bits(column)
    if all(len(pieces) == 1 and pieces[0].kind == WORD for pieces in column):
        return Description(bits, _word(texts))
    kinds = list(kinds_of(column))
    bits += 2 * PART_BITS + len(kinds) * math.log2(len(set(kinds)) + 1)
    members = widened(texts)
    if not members & SPACE:
        return Description(bits, _spelled("code", members, members, *_lengths(texts, 4)))
    if members & LOWER and has_rare_marks(texts):
        return Description(bits, _text(texts, delimiters))
    longest = room_for(max(map(len, texts)), 64)
    return Description(bits, _spelled("text", members, members, 1, longest))


def _hex_letters(column: Column, texts: list[str]) -> CharSet:
    """The letters of hexadecimal digits, if the texts plainly are such."""
    seen = charsets.of("".join(texts))
    for letters in HEX_LETTERS:
        is_plain = (seen & letters).bit_count() >= 4 or column[0][0].kind == "hex"
        if is_plain and seen & charsets.DIGITS and not seen & ~(letters | charsets.DIGITS):
            return letters
    return 0


def _word(texts: list[str]) -> Expression:
    members, first = widened(texts), widened(text[0] for text in texts)
    if first == UPPER and widened(text[1:] for text in texts) == LOWER:
        return _spelled("name", UPPER, LOWER, *_lengths(texts, ENOUGH))
    low, high = _lengths(texts, 4 if members == UPPER else ENOUGH)
    return _spelled("letter" if high == 1 else "word", members, members, low, high)


def _text(texts: list[str], delimiters: str) -> Expression:
    members = all_but(delimiters, texts)
    return _spelled("text", members, members, 1, room_for(max(map(len, texts)), 64))


def _lengths(texts: list[str], evidence: int) -> tuple[int, int]:
    """The bounds on a length, which is fixed if so many different texts share it, or if it is 1."""
    lengths = set(map(len, texts))
    if lengths == {1} and len(texts) > 1:
        return 1, 1
    if len(lengths) == 1 and len(set(texts)) >= evidence:
        return max(lengths), max(lengths)
    return 1, room_for(max(lengths), 32)


# These are cached so that equal fields share one rule.
@functools.lru_cache(maxsize=1024)
def _patterned(name: str, pattern: str) -> Expression:
    return Nonterminal(name, parse_pattern(respell(pattern), whole=True, dot_all=False))


@functools.lru_cache(maxsize=1024)
def _listed(name: str, words: tuple[str, ...]) -> Expression:
    return Nonterminal(name, choice(*map(Text, words)))


@functools.lru_cache(maxsize=1024)
def _spelled(name: str, first: CharSet, rest: CharSet, low: int, high: int) -> Expression:
    if first == rest:
        return Nonterminal(name, repeat(chars(rest), low, high))
    return Nonterminal(name, sequence(chars(first), repeat(chars(rest), low - 1, high - 1)))


@functools.lru_cache(maxsize=1024)
def _words(word: Expression, most: int) -> Expression:
    return Nonterminal("words", sequence(word, repeat(sequence(" ", word), 0, most)))
