"""What the editors' contents amount to, worked out again after each edit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.gbnf.derivation import Derivation
from gbnf_lab.constraints.judge import Verdict
from gbnf_lab.constraints.protocol import NO_ID, Constraint, Terminal, Tokenizer
from gbnf_lab.constraints.vocabulary import speller_of
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Activation
from gbnf_lab.generation.trace import Branch, Misfit
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, Severity
from gbnf_lab.grammar.syntax.nodes import Grammar, Group, Rule, Span, walk
from gbnf_lab.session.checking import check_source
from gbnf_lab.session.examples import JudgedExample, judge_examples
from gbnf_lab.storage.presets import Preset
lazy from gbnf_lab.generation.activation.start import fit, open_reply

SAMPLES = 20
BEFORE_REPLY = -1  # The index of a misfit in the accepted prompt or the prefill.


@dataclass(frozen=True)
class Problems:
    """The diagnostics of one text."""

    source: Source
    diagnostics: tuple[Diagnostic, ...]

    @property
    def errors(self) -> list[Diagnostic]:
        return [one for one in self.diagnostics if one.severity is Severity.ERROR]


@dataclass(frozen=True)
class Review:
    """What a preset's grammar makes of its examples, its prompt and earlier replies."""

    preset: Preset
    unavailable: str = ""  # Why nothing could be judged.
    grammar: Grammar | None = None  # As GBNF, where the dialect has that form.
    outcomes: tuple[JudgedExample, ...] = ()
    trees: tuple[Derivation | None, ...] = ()
    uncovered: tuple[Span, ...] = ()
    prompt_misfit: Misfit | None = None
    prompt_next: tuple[Terminal, ...] = ()
    misfits: dict[int, Misfit] = field(default_factory=dict)  # By the id() of a branch's steps.
    judged: tuple[Branch, ...] = ()  # Keeps those ids in use.

    def misfit(self, branch: Branch) -> Misfit | None:
        """Where the reply stops fitting the grammar in the editor."""
        return self.misfits.get(id(branch.steps))


def find_problems(source: Source, tokenizer: Tokenizer | None) -> Problems:
    return Problems(source, tuple(check_source(source, tokenizer=tokenizer)))


class Reviewer:
    """The maker of reviews, which keeps the last grammar compiled. Use it from one thread."""

    def __init__(self) -> None:
        self._problems: tuple[Tokenizer | None, Problems] | None = None
        self._built: tuple[Source, Tokenizer | None, Constraint] | None = None

    def problems(self, source: Source, tokenizer: Tokenizer | None) -> Problems:
        if not self._problems or (self._problems[0], self._problems[1].source) != (
            tokenizer,
            source,
        ):
            self._problems = tokenizer, find_problems(source, tokenizer)
        return self._problems[1]

    def review(
        self, preset: Preset, tokenizer: Tokenizer | None, branches: Sequence[Branch]
    ) -> Review:
        try:
            constraint = self._constraint(preset.grammar, tokenizer)
            review = _with_examples(Review(preset), constraint, tokenizer)
        except GrammarError:
            return Review(preset, "The grammar does not load. Problems says why.")
        except LabError as error:
            return Review(preset, str(error))
        try:
            misfits = {id(b.steps): _misfit(b, preset, constraint, tokenizer) for b in branches}
            found = {key: misfit for key, misfit in misfits.items() if misfit}
            review = replace(review, misfits=found, judged=tuple(branches))
            if preset.accept_prompt:
                opening = open_reply(replace(preset.request, prefill=""), constraint, tokenizer, "")
                expected = opening.state.cursor.expected() if opening.state.cursor else ()
                review = replace(review, prompt_misfit=opening.misfit, prompt_next=expected)
        except LabError:
            pass  # Settings that cannot work are explained when they are run.
        return review

    def samples(self, source: Source, tokenizer: Tokenizer | None, seed: int) -> list[str]:
        constraint = self._constraint(source, tokenizer)
        if not isinstance(constraint, GbnfConstraint):
            raise LabError("Not available", f"Samples need GBNF, not {source.dialect.label}.")
        return list(
            dict.fromkeys(samples(constraint.grammar, SAMPLES, seed, speller_of(tokenizer)))
        )

    @property
    def constraint(self) -> Constraint | None:
        """The grammar that was compiled last."""
        return self._built[2] if self._built else None

    def _constraint(self, source: Source, tokenizer: Tokenizer | None) -> Constraint:
        if not self._built or self._built[:2] != (source, tokenizer):
            self._built = source, tokenizer, build(source, tokenizer)
        return self._built[2]


def _with_examples(review: Review, constraint: Constraint, tokenizer: Tokenizer | None) -> Review:
    outcomes = tuple(judge_examples(constraint, review.preset, tokenizer))
    review = replace(review, outcomes=outcomes, trees=(None,) * len(outcomes))
    if not isinstance(constraint, GbnfConstraint):
        return review
    review = replace(review, grammar=constraint.grammar)
    if constraint.reads_tokens:
        return review
    trees = tuple(
        constraint.derive(one.example.text) if one.result.verdict is Verdict.MATCH else None
        for one in outcomes
    )
    accepted = [
        tree for tree, one in zip(trees, outcomes, strict=True) if tree and one.example.accept
    ]
    taken = {span for tree in accepted for span in tree.alternatives}
    uncovered = tuple(
        alternative.span
        for rule in (constraint.grammar.rules.values() if outcomes else ())
        for node in walk(rule)
        if isinstance(node, Rule | Group)
        for alternative in node.alternatives
        if alternative.span not in taken
    )
    return replace(review, trees=trees, uncovered=uncovered)


def _misfit(
    branch: Branch, preset: Preset, constraint: Constraint, tokenizer: Tokenizer | None
) -> Misfit | None:
    if branch.request.grammar == preset.grammar or not branch.steps:
        return None
    request = replace(branch.request, grammar=preset.grammar, activation=preset.activation)
    opening = open_reply(request, constraint, tokenizer, branch.prompt_text, branch.reasoning)
    if opening.misfit:
        return replace(opening.misfit, index=BEFORE_REPLY)
    tokens = [step.token for step in branch.steps]
    if not (constraint.reads_tokens or request.activation != Activation()):
        # As text, the reply is judged alike whichever model wrote it.
        tokens = [token._replace(id=NO_ID) for token in tokens]
    return fit(opening.state, tokens)[1]
