"""Looking for a word in a text that is read one character at a time."""

from collections.abc import Sequence


def overlap(text: Sequence[object], word: Sequence[object]) -> int:
    """The length of the longest start of the word with which the text ends."""
    sizes = range(min(len(text), len(word)), 0, -1)
    return next((size for size in sizes if text[-size:] == word[:size]), 0)


def onward_steps(word: Sequence[int], seen: int) -> dict[int, int]:
    """After `seen` characters of the word: how many are seen after each next one, if any are."""
    steps = {code: overlap((*word[:seen], code), tuple(word)) for code in dict.fromkeys(word)}
    return {code: count for code, count in steps.items() if count}
