"""Tells natural language from a format, whose every quirk would be worth a rule."""

from collections import Counter

from gbnf_lab.infer.fields import is_closed
from gbnf_lab.infer.pieces import SPACE, WORD, Column

_PROSE_KINDS = {WORD, SPACE, "number", *".,'-!?%"}


def is_prose(column: Column) -> bool:
    """Whether the stretches are names, phrases or sentences with no skeleton in common."""
    count = len(column)
    holders = Counter(kind for pieces in column for kind in {piece.kind for piece in pieces})
    if holders[SPACE] < count / 5 or any(pieces[-1].kind == SPACE for pieces in column):
        return False
    if any(pieces[0].kind != WORD for pieces in column):
        return False
    for kind, held in holders.items():
        if kind not in (WORD, SPACE) and held >= count * (0.5 if kind in _PROSE_KINDS else 0.2):
            return False
    kinds = [piece.kind for pieces in column for piece in pieces if piece.kind != SPACE]
    return kinds.count(WORD) >= 0.7 * len(kinds) and not _has_skeleton(column)


def _has_skeleton(column: Column) -> bool:
    """Whether most stretches hold a keyword, or the same few words in one position."""
    words = [[piece.text for piece in pieces if piece.kind == WORD] for pieces in column]
    holders = Counter(word for row in words for word in set(row))
    if max(holders.values()) >= max(0.8 * len(column), 2):
        return True
    places = [*range(min(map(len, words))), -1]
    slots = ([row[place] for row in words] for place in places)
    # Sentences often start alike, so it takes more repeats here than in a field.
    return any(is_closed(slot) and len(slot) >= 3 * len(set(slot)) for slot in slots)
