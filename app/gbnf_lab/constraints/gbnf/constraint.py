"""GBNF behind the Constraint protocol."""

import functools
import itertools

from gbnf_lab.constraints.gbnf import explain
from gbnf_lab.constraints.gbnf.completion import shortest_completion
from gbnf_lab.constraints.gbnf.derivation import Derivation, derive
from gbnf_lab.constraints.gbnf.program import GrammarProgram, WholeToken
from gbnf_lab.constraints.gbnf.states import MatchState, Node, PartialCharacter, StateTable, follow
from gbnf_lab.constraints.gbnf.utf8 import CONTINUATIONS, still_owed
from gbnf_lab.constraints.protocol import (
    END_OF_TEXT,
    NO_ID,
    Mask,
    Refusal,
    Terminal,
    Token,
    Tokenizer,
    VocabularyNeededError,
    refusal_at,
)
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.grammar.analysis.alphabet import contains
from gbnf_lab.grammar.syntax.nodes import Grammar, Ranges, TokenSet, walk
from gbnf_lab.text import quote
lazy from gbnf_lab.constraints.gbnf.index import TextMasks, index_of
lazy from gbnf_lab.constraints.gbnf.remainder import remaining_grammar

KEPT_MASK_BYTES = 32 << 20  # For one grammar. A mask takes a byte for each token.
MAX_FORCED = 256
MAX_RIVALS = 12  # With more terminals than this for one character, the first few stand for all.


class GbnfConstraint:
    """A GBNF grammar on gbnf-lab's own matcher. Several threads may use it at once.

    Masks need a whole Vocabulary, token terminals any Tokenizer, and plain text neither.
    """

    def __init__(self, grammar: Grammar, tokenizer: Tokenizer | None = None) -> None:
        self.grammar = grammar
        self.program = GrammarProgram(grammar)
        self.states = StateTable(self.program)
        self.tokenizer = tokenizer
        rules = grammar.rules.values() if "<" in grammar.source else ()
        self._ids = {
            node: self._resolve(node)
            for rule in rules
            for node in walk(rule)
            if isinstance(node, TokenSet)
        }
        # llama.cpp never reads a token as text once any token terminal names it.
        self.opaque = tuple(pair for ranges in self._ids.values() for pair in ranges)
        self.reads_tokens = bool(self._ids)
        kept = KEPT_MASK_BYTES // max(tokenizer.size if tokenizer else 0, 32_000)
        self.mask_at = functools.lru_cache(maxsize=kept)(self._mask_at)
        self.terminals_at = functools.lru_cache(maxsize=2048)(self._terminals_at)

    def start(self) -> GbnfCursor:
        return GbnfCursor(self, self.states.start, self.states.start)

    def derive(self, text: str) -> Derivation | None:
        return derive(self.program, self.states, text)

    def takes(self, token: int, place: WholeToken) -> bool:
        return contains(self._ids[place.node], token) != place.node.negated

    def _resolve(self, terminal: TokenSet) -> Ranges:
        if self.tokenizer is None:
            raise VocabularyNeededError
        if terminal.name is None:
            return terminal.ranges
        token = self.tokenizer.token_named(terminal.name)
        assert token is not None, "loading the grammar checked its token names"
        return ((token, token),)

    @functools.cached_property
    def _masks(self) -> TextMasks:
        assert isinstance(self.tokenizer, Vocabulary)
        return TextMasks(index_of(self.tokenizer), self.program)

    def _mask_at(self, text: Node | None, whole: MatchState | None, owed: int) -> Mask:
        masks = self._masks
        mask = masks.of_text(text)
        if self.reads_tokens:
            mask &= ~masks.of_ids(self.opaque)
            for node in {place.node for place, _ in whole.closure.tokens} if whole else ():
                mask |= (masks.of_ids(self._ids[node]) ^ node.negated) & masks.index.following(owed)
        if whole and whole.complete:
            mask[masks.index.ends] = True
        mask.flags.writeable = False
        return mask

    def _terminals_at(self, state: MatchState) -> tuple[Terminal, ...]:
        """A terminal for each of the state's characters, then its tokens, then the end."""
        chars, tokens, complete, _ = state.closure
        source = self.grammar.source
        found = [explain.terminal(source, place, below) for place, below in chars]
        found += [explain.terminal(source, place, below) for place, below in tokens]
        return (*found, Terminal(END_OF_TEXT)) if complete else tuple(found)


class GbnfCursor:
    """A place in a GBNF grammar. `text` takes bytes; `whole` takes token terminals and the end.

    They are one state except inside a character, where `whole` is only what token terminals
    reached, and `owed` counts the bytes that the character lacks.
    """

    __slots__ = ("_grammar", "_owed", "_text", "_whole")
    finished = False

    def __init__(
        self, grammar: GbnfConstraint, text: Node | None, whole: MatchState | None, owed: int = 0
    ) -> None:
        self._grammar = grammar
        self._text = text
        self._whole = whole
        self._owed = owed

    @property
    def complete(self) -> bool:
        return self._whole is not None and self._whole.complete

    def advance(self, token: Token) -> GbnfCursor | None:
        if token.is_end:
            return self if self.complete else None
        grammar, piece = self._grammar, _readable(token)
        if not piece:
            return self if token.id == NO_ID else None
        text = follow(self._text, piece) if self._text else None
        if not grammar.reads_tokens:
            whole = text if isinstance(text, MatchState) else None
            return GbnfCursor(grammar, text, whole) if text else None
        if (owed := still_owed(self._owed, piece)) is None:
            return None
        if contains(grammar.opaque, token.id):
            text = None
        whole = None
        if self._whole and token.id != NO_ID:
            whole = self._whole.after_token(functools.partial(grammar.takes, token.id))
        if not owed and isinstance(text, MatchState):
            whole = grammar.states.merge(text.frames | whole.frames) if whole else text
        return GbnfCursor(grammar, text if owed else whole, whole, owed) if text or whole else None

    def mask(self) -> Mask:
        return self._grammar.mask_at(self._text, self._whole, self._owed)

    def expected(self) -> tuple[Terminal, ...]:
        return self._grammar.terminals_at(self._state)

    def refusal(self, token: Token) -> Refusal:
        if token.id != NO_ID and contains(self._grammar.opaque, token.id) and not token.is_end:
            found = f"the token {quote(token.text)} (only token terminals can match it)"
            return Refusal(0, found, self.expected())
        node, state, fitting = self._text, self._state, 0
        for byte in b"" if token.is_end else _readable(token):
            if not node or not (node := node.row[byte]):
                break
            fitting += 1
            state = node if isinstance(node, MatchState) else state
        return refusal_at(token, fitting, self._grammar.terminals_at(state))

    def matched(self, token: Token) -> tuple[Terminal, ...]:
        grammar, piece = self._grammar, _readable(token)
        if token.is_end:
            return ()
        found: list[Terminal] = []
        if self._whole and grammar.reads_tokens:
            chars, tokens, *_ = self._whole.closure
            terminals = grammar.terminals_at(self._whole)[len(chars) :]
            found += [
                terminals[index]
                for index, (place, _) in enumerate(tokens)
                if grammar.takes(token.id, place)
            ]
        node = self._text
        if node and not contains(grammar.opaque, token.id) and follow(node, piece):
            if isinstance(node, PartialCharacter):
                found += self._consuming(node.origin, b"")
            for index, byte in enumerate(piece):
                if isinstance(node, MatchState):
                    found += self._consuming(node, piece[index:])
                node = node.row[byte] or node
        first_by_span: dict[object, Terminal] = {}
        for terminal in found:
            first_by_span.setdefault(terminal.span, terminal)
        return tuple(first_by_span.values())

    def forced(self) -> bytes:
        node, text = self._text, b""
        while isinstance(node, MatchState) and len(text) < MAX_FORCED:
            chars, tokens, complete, _ = node.closure
            match [*{place.characters for place, _ in chars}]:
                case [((low, high),)] if low == high and not (tokens or complete):
                    text += (character := chr(low).encode())
                    node = follow(node, character)
                case _:
                    break
        return text

    def completion(self) -> str | None:
        """The shortest ending. From inside a character, it starts after that character."""
        node = self._whole or self._text
        while isinstance(node, PartialCharacter):
            node = next(filter(None, map(node.row.__getitem__, CONTINUATIONS)))
        return shortest_completion(self._grammar.program, node) if node else None

    def remaining_grammar(self) -> str | None:
        """GBNF for all that can follow. None inside a character, where GBNF cannot start."""
        if self._owed or not self._whole:
            return None
        return remaining_grammar(self._grammar.program, self._whole)

    @property
    def _state(self) -> MatchState:
        node = self._whole or self._text
        assert node
        return node.origin if isinstance(node, PartialCharacter) else node

    def _consuming(self, state: MatchState, rest: bytes) -> list[Terminal]:
        """The terminals at the state through which `rest` can pass; any non-ASCII one for b""."""
        chars, terminals = state.closure.chars, self._grammar.terminals_at(state)
        first = ord(rest[:1]) if rest and rest[0] < 0x80 else None
        rivals = [
            index
            for index, (place, _) in enumerate(chars)
            if (place.ascii >> first & 1 if first else _beyond_ascii(place.characters))
        ]
        merge = self._grammar.states.merge
        passing = (i for i in rivals if len(rivals) == 1 or follow(merge([chars[i]]), rest))
        return [terminals[index] for index in itertools.islice(passing, MAX_RIVALS)]


def _readable(token: Token) -> bytes:
    """The piece up to its first NUL, which is all that llama.cpp reads."""
    return token.piece if token.id == NO_ID else token.piece.partition(b"\0")[0]


def _beyond_ascii(characters: Ranges) -> bool:
    return bool(characters) and characters[-1][1] > 0x7F
