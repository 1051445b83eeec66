"""Decoding on a llama-server. It enforces the grammar and samples; our matcher explains."""

import time
from collections.abc import Callable, Generator, Sequence

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.gbnf import remaining_gbnf
from gbnf_lab.generation.activation.preamble import Preamble
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.listed import listed_choice
from gbnf_lab.generation.decoders.protocol import TokenChoice
from gbnf_lab.generation.decoders.server_request import (
    require_harmless,
    require_supported,
    server_settings,
)
from gbnf_lab.generation.request import SEEDS, Request
from gbnf_lab.generation.trace import Timing
from gbnf_lab.models.protocol import Prompt
from gbnf_lab.models.server.completions import Draw, Ranked, draws, forced_draw
from gbnf_lab.models.server.model import ServerModel
from gbnf_lab.text import quote

LISTED = 40  # Candidates asked for at each position. The more, the tighter the lower bound.
SEARCHED = 2000  # When a token is sought further down, before the whole vocabulary is listed.
SPARE_TOKENS = 3  # Past the limit, so that a last token that starts a character is still sent.
SEED_STRIDE = 0x9E3779B1


class RemoteDecoder:
    """A decoder that keeps one stream for as long as the reply follows it under one grammar.

    Triggers and reasoning blocks are watched here, and start a new stream with the grammar.
    """

    def __init__(
        self, model: ServerModel, prompt: Prompt, request: Request, checkpoint: Callable[[], None]
    ) -> None:
        require_supported(request, "llama-server")
        if request.grammar:
            require_harmless(request.grammar, model.tokenizer, model.tokenizer.ends)
        model.startup.require_overridable(ignore_eos=request.sampling.ignore_eos)
        self._model = model
        self._prompt = prompt.ids
        self._settings = server_settings(request.sampling, model.tokenizer)
        self._sampling = request.sampling
        self._checkpoint = checkpoint
        self._stream: Generator[Draw] | None = None
        self._next: object = None  # Where the stream's next token belongs.
        self._unspelled = b""  # Text that the server sent without its tokens.
        self._seconds = self._mask_seconds = 0.0
        self._replayed = 0

    @property
    def timing(self) -> Timing:
        waited = self._seconds - self._mask_seconds
        return Timing(0, 0, waited, self._mask_seconds, self._replayed)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        started = time.perf_counter()
        context = [*self._prompt, *reply]
        if self._next != _place(reply, state):
            self.close()
            self._unspelled = b""
        chosen = self._spell(context) if self._unspelled else self._sample(context, state)
        choice = self._choice(context, state, chosen)
        if choice.chosen:
            if refusal := state.refusal(choice.chosen.token):
                raise LabError(
                    "The server ignored the grammar",
                    f"It sent {quote(choice.chosen.token.text)}: {refusal.reason}. A proxy may "
                    "drop the grammar field, or its llama.cpp reads this grammar differently.",
                )
            self._next = _place([*reply, choice.chosen.token.id], state)
        self._seconds += time.perf_counter() - started
        return choice

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        """The choice as if `token` had been chosen, from a kept ranking if there is one."""
        started = time.perf_counter()
        context = [*self._prompt, *reply]
        if chosen := next((r for r in self._model.rankings.get(context) if r.id == token.id), None):
            self._replayed += 1
        else:
            chosen = self._measure(context, token)
        choice = self._choice(context, state, chosen)
        self._seconds += time.perf_counter() - started
        return choice

    def _sample(self, context: list[int], state: GrammarState) -> Ranked | None:
        draw = next(self._stream, None) if self._stream else None
        if draw is None and (grammar := self._grammar(context, state)) is not None:
            draw = next(self._open(context, grammar), None)
        if draw is None:
            # No stream starts inside a character, and a full context can end one there.
            return self._seek(context, lambda one: not state.refusal(Token(one.id, one.piece)))
        if draw.merged:
            self._unspelled = draw.chosen.piece
            return self._spell(context)
        if not draw.ranking:
            return self._measure(context, self._token(draw.chosen))
        return self._keep(context, draw.ranking, draw.chosen)

    def _grammar(self, context: list[int], state: GrammarState) -> str | None:
        """The GBNF for a new stream, or "" for none.

        Inside a character it is None: GBNF cannot start there, and the server fails on its own
        text.
        """
        if state.cursor:
            return remaining_gbnf(state.cursor)
        if len(context) > len(self._prompt):
            tail = self._model.tokenizer.text_of(context[-SPARE_TOKENS:], self._checkpoint)
            return None if tail.endswith("\ufffd") else ""
        return ""

    def _open(self, context: list[int], grammar: str) -> Generator[Draw]:
        sampling, position = self._sampling, len(context) - len(self._prompt)
        settings = {
            **self._settings,
            # The same seed for each stream would give their first tokens the same random number.
            "seed": (sampling.seed + position * SEED_STRIDE) % SEEDS,
            "n_predict": sampling.max_tokens - position % sampling.max_tokens + SPARE_TOKENS,
            "n_probs": LISTED,
            **self._model.startup.grammar_fields(grammar),
        }
        self._stream = draws(self._model.connection, context, settings, self._checkpoint)
        return self._stream

    def _spell(self, context: list[int]) -> Ranked | None:
        """The likeliest token that the text starts with: for a greedy run, the server's own."""
        chosen = self._seek(context, lambda one: self._unspelled.startswith(one.piece))
        self._unspelled = self._unspelled[len(chosen.piece) :] if chosen else b""
        return chosen

    def _measure(self, context: list[int], token: Token) -> Ranked:
        self.close()  # The server may have only the one slot.
        unknown = Ranked(token.id, token.piece, 0.0)
        if token.piece == token.piece.decode(errors="ignore").encode():
            draw = self._force(context, token.id, LISTED)
            # A token that the model's file suppresses cannot be forced.
            chosen = draw.chosen if draw.chosen.id == token.id else unknown
            return self._keep(context, draw.ranking, chosen)
        return self._seek(context, lambda one: one.id == token.id) or unknown

    def _seek(self, context: list[int], wanted: Callable[[Ranked], bool]) -> Ranked | None:
        """The likeliest text token that is wanted, from ever longer rankings."""
        self.close()
        model = self._model
        whole = model.tokenizer.tokenize("a", False)[0]  # Any token that is not held back will do.
        for count in (LISTED, SEARCHED, model.tokenizer.size):
            ranking = self._force(context, whole, count).ranking
            model.rankings.put(context, ranking[:LISTED])
            if found := next((one for one in ranking if one.piece and wanted(one)), None):
                return self._keep(context, ranking[:LISTED], found)
        return None

    def _force(self, context: list[int], token: int, count: int) -> Draw:
        free = self._model.startup.grammar_fields("")
        return forced_draw(self._model.connection, context, token, count, free, self._checkpoint)

    def _keep(self, context: list[int], ranking: tuple[Ranked, ...], chosen: Ranked) -> Ranked:
        listed = any(one.id == chosen.id for one in ranking)
        self._model.rankings.put(context, ranking if listed else (*ranking, chosen))
        return chosen

    def _token(self, ranked: Ranked) -> Token:
        return self._model.tokenizer.generated(ranked.id, ranked.piece, self._checkpoint)

    def _choice(
        self, context: list[int], state: GrammarState, chosen: Ranked | None
    ) -> TokenChoice:
        listed = [(self._token(one), one.probability) for one in self._model.rankings.get(context)]
        picked = (self._token(chosen), chosen.probability) if chosen else None
        started = time.perf_counter()
        choice = listed_choice(listed, picked, state)
        self._mask_seconds += time.perf_counter() - started
        return choice


def _place(reply: Sequence[int], state: GrammarState) -> object:
    """What a stream's next token must be meant for. Each step of a preamble has its own grammar."""
    routes = state.cursor.routes if isinstance(state.cursor, Preamble) else ()
    return tuple(reply), state.cursor is None, routes
