"""Findings about how a run ended."""

from dataclasses import replace

from gbnf_lab.constraints.dialects import unenforced
from gbnf_lab.constraints.judge import schema_violations
from gbnf_lab.constraints.protocol import list_terminals, spans_of
from gbnf_lab.doctor.finding import (
    Finding,
    Rank,
    Remedy,
    wanted,
    with_token_limit,
)
from gbnf_lab.generation.activation.answer import reply_parts
from gbnf_lab.generation.request import Activation
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.text import plural, quote, shorten


def run_failed(branch: Branch) -> Finding | None:
    if branch.stop_reason is not StopReason.ERROR:
        return None
    return Finding("run-failed", Rank.FAILURE, branch.detail)


def prompt_rejected(branch: Branch) -> Finding | None:
    request, misfit = branch.request, branch.misfit
    in_prompt = branch.stop_reason is StopReason.PROMPT_REJECTED
    if not misfit or not (in_prompt or branch.stop_reason is StopReason.PREFILL_REJECTED):
        return None
    line, column = locate(request.prompt if in_prompt else request.prefill, misfit.offset)
    message = (
        f"Token {misfit.index + 1} of the {'prompt' if in_prompt else 'prefill'}, "
        f"{quote(misfit.token.text)} (line {line}, column {column}), does not fit the grammar: "
        f"{misfit.refusal.reason}. llama.cpp would abort here."
    )
    remedy = Remedy("Drop the prefill", replace(request, prefill=""))
    if in_prompt:
        remedy = Remedy("Run with prompt acceptance off", replace(request, accept_prompt=False))
    spans = spans_of(misfit.refusal.expected)
    return Finding(branch.stop_reason.value, Rank.FAILURE, message, None, spans, remedy)


def truncated(branch: Branch) -> Finding | None:
    request, sampling, reason = branch.request, branch.request.sampling, branch.stop_reason
    # A full context is always worth saying, since the next turn cannot start either.
    if (branch.complete or branch.waiting) and reason is not StopReason.CONTEXT_FULL:
        return None
    remedy = None
    if reason is StopReason.MAX_TOKENS:
        cause = f"the limit of {plural(branch.token_count, 'token')}"
        longer = with_token_limit(request, max(4 * sampling.max_tokens, 64))
        remedy = Remedy(f"Allow {longer.sampling.max_tokens:,} tokens", longer)
    elif reason is StopReason.STOP_STRING:
        cause = f"the stop string {quote(branch.detail)}"
        without = replace(sampling, stop=tuple(s for s in sampling.stop if s != branch.detail))
        remedy = Remedy("Remove that stop string", replace(request, sampling=without))
    elif reason is StopReason.CONTEXT_FULL:
        option = "the server's --ctx-size" if branch.exchange else "--context"
        cause = f"a full context ({branch.context:,} tokens; {option} raises it)"
    else:
        return None
    message = f"The reply was cut off by {cause}."
    if request.grammar and not (branch.complete or branch.waiting or branch.misfit):
        message += " It is a valid but unfinished prefix: "
        if branch.missing:
            message += f"at least {quote(shorten(branch.missing, 120))} was still required."
        else:
            message += f"next the grammar expected {list_terminals(branch.expected)}."
    last = len(branch.steps) - 1 if branch.steps else None
    return Finding("truncated", Rank.SYMPTOM, message, last, spans_of(branch.expected), remedy)


def dead_end(branch: Branch) -> Finding | None:
    hopeless = branch.gbnf and branch.steps and branch.missing is None and not branch.complete
    if branch.stop_reason is StopReason.DEAD_END:
        message = (
            "No token of this model can continue the reply, and the grammar is not complete. "
            f"It expects {list_terminals(branch.expected)}. llama.cpp would abort here."
        )
    elif hopeless and branch.stop_reason is StopReason.MAX_TOKENS and not branch.waiting:
        message = (
            "No text of any sensible length completes the grammar from here, so it cannot end."
        )
    else:
        return None
    last = len(branch.steps) - 1 if branch.steps else None
    return Finding("dead-end", Rank.FAILURE, message, last, spans_of(branch.expected))


def sampler_order(branch: Branch) -> Finding | None:
    if branch.stop_reason is not StopReason.SAMPLER_ORDER:
        return None
    message = (
        f"At token {len(branch.steps) + 1}, {branch.detail} ran before the grammar and removed the "
        f"last allowed token. It kept the likes of {wanted(branch.stuck[0])}, but the grammar "
        f"expects {list_terminals(branch.expected)}. llama.cpp would abort here."
    )
    sampling = replace(branch.request.sampling, grammar_last=False)
    remedy = Remedy("Apply the grammar first", replace(branch.request, sampling=sampling))
    return Finding("sampler-order", Rank.FAILURE, message, None, spans_of(branch.expected), remedy)


def trigger_misfired(branch: Branch) -> Finding | None:
    if branch.stop_reason is not StopReason.TRIGGER_MISFIRED or not (misfit := branch.misfit):
        return None
    leftover = misfit.token.text[misfit.refusal.offset :]
    message = (
        f"Token {misfit.index + 1}, {quote(misfit.token.text)}, started the grammar, which then "
        f"refused the leftover {quote(leftover)}: {misfit.refusal.reason}. llama.cpp throws an "
        "exception here. Use a longer trigger that cannot occur inside other words."
    )
    spans = spans_of(misfit.refusal.expected)
    return Finding("trigger-misfired", Rank.FAILURE, message, misfit.index, spans)


def trigger_never_fired(branch: Branch) -> Finding | None:
    over = (StopReason.END_TOKEN, StopReason.MAX_TOKENS, StopReason.STOP_STRING)
    if not branch.waiting or branch.stop_reason not in over:
        return None
    thinking = branch.request.activation.after_thinking
    awaited = "The reasoning block never ended" if thinking else "No trigger ever fired"
    message = (
        f"{awaited}, so none of the reply's {plural(branch.token_count, 'token')} was constrained."
    )
    remedy = Remedy(
        "Constrain from the first token", replace(branch.request, activation=Activation())
    )
    return Finding("trigger-never-fired", Rank.FAILURE, message, None, (), remedy)


def schema_violation(branch: Branch) -> Finding | None:
    request = branch.request
    if not (request.grammar and branch.complete and unenforced(request.grammar)):
        return None
    if request.activation.lazy:
        return None  # The JSON starts inside free text.
    document = (request.prompt if request.accept_prompt else "") + branch.text
    if request.activation.after_thinking:
        document = reply_parts(branch).answer
    if not (problems := schema_violations(request.grammar, document)):
        return None
    message = f"The reply fits the grammar but not the schema: {' '.join(problems[:3])}"
    return Finding("schema-violation", Rank.FAILURE, message)
