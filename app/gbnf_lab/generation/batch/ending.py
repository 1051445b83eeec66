"""The end of a reply that the grammar leaves no choice about."""

import numpy as np

from gbnf_lab.constraints.protocol import NO_ID, Token
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.activation.start import fit
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.request import Sampling


def can_skip_ending(sampling: Sampling) -> bool:
    """Whether the samplers are sure to take the only way on. Some settings may refuse it."""
    return not (sampling.ignore_eos or sampling.grammar_last or sampling.logit_bias)


def sole_ending(state: GrammarState, vocabulary: Vocabulary, room: int) -> list[Token]:
    """The tokens of the only text that can follow, and an end token; or none if there is a choice.

    The model might spell the text a byte at a time, so even that must fit in `room` tokens.
    """
    if not state.cursor or not vocabulary.ends or len(forced := state.cursor.forced()) >= room:
        return []
    after = state.advance(Token(NO_ID, forced)) if forced else state
    if not isinstance(after, GrammarState) or not can_only_end(after, vocabulary):
        return []
    tokens = vocabulary.split(forced.decode(errors="ignore")) if forced else []
    tokens.append(vocabulary.token(min(vocabulary.ends)))
    spelled = all(token.id != NO_ID for token in tokens)
    return tokens if spelled and not fit(state, tokens)[1] else []


def can_only_end(state: GrammarState, vocabulary: Vocabulary) -> bool:
    if not (state.cursor and state.complete):
        return False
    if state.cursor.finished:
        return True
    mask = state.cursor.mask()
    return bool(np.count_nonzero(mask) == np.count_nonzero(mask[list(vocabulary.ends)]))
