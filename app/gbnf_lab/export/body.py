"""The body of a request to llama-server's /completion, apart from its prompt."""

import re

from gbnf_lab.export.recipe import ScriptRecipe
from gbnf_lab.generation.activation.triggers import TriggerWatch
from gbnf_lab.generation.reply import settled
from gbnf_lab.generation.request import is_token_id
from gbnf_lab.grammar.regex.ecmascript import escape_literal
from gbnf_lab.models.chat.reasoning import markers_in
from gbnf_lab.models.protocol import ReasoningMarks
from gbnf_lab.models.server.completions import NO_STOP
from gbnf_lab.models.server.fields import PATTERN_TRIGGER, WORD_TRIGGER
from gbnf_lab.models.server.model import ServerModel
from gbnf_lab.models.server.startup import StartupOptions


def server_body(recipe: ScriptRecipe) -> dict[str, object]:
    model, marks = recipe.model, recipe.marks
    startup = model.startup if isinstance(model, ServerModel) else StartupOptions()
    body = dict(startup.grammar_fields(recipe.grammar))
    # The server leaves a special token out of the text, and won't let it trigger, unless told.
    kept = markers_in(marks) if marks else []
    if recipe.lazy:
        body |= _lazy_fields(recipe, recipe.lazy)
        kept += recipe.request.activation.trigger_tokens
    if kept := [name for name in dict.fromkeys(kept) if model.tokenizer.token_named(name)]:
        body["preserved_tokens"] = kept
    body["max_tokens"] = recipe.request.sampling.max_tokens
    body |= {"stop": recipe.stops} if recipe.stops else NO_STOP if startup.has_stops else {}
    return body | recipe.settings


def _lazy_fields(recipe: ScriptRecipe, watch: TriggerWatch) -> dict[str, object]:
    activation, marks = recipe.request.activation, watch.marks
    if any(map(is_token_id, activation.trigger_tokens)):
        raise recipe.cannot("It takes a trigger token by its text, not by its id.")
    read = watch.text.decode(errors="replace") if watch.thoughts is None else ""
    if read and (activation.trigger_patterns or settled(read, activation.triggers) != read):
        raise recipe.cannot(
            "Its triggers see only generated text, and here one could begin in the prefill or the "
            "accepted prompt."
        )
    # The server makes a token trigger of a word that is one token, so words go as patterns.
    patterns = [*map(escape_literal, activation.triggers), *activation.trigger_patterns]
    words = list(activation.trigger_tokens)
    fields: dict[str, object] = {}
    if marks and watch.thoughts is not None:
        patterns = [
            _after_reasoning(one, marks) for one in (*patterns, *map(escape_literal, words))
        ]
        words = []
    elif marks:
        fields["reasoning_budget_start_tag"] = marks.opener
        fields["reasoning_budget_end_tag"] = marks.closer  # For builds that know only one.
        fields["reasoning_budget_end_tags"] = list(marks.ends)
    triggers = [{"type": PATTERN_TRIGGER, "value": pattern} for pattern in patterns]
    triggers += [{"type": WORD_TRIGGER, "value": word} for word in words]
    return {"grammar_lazy": True, "grammar_triggers": triggers, **fields}


def _after_reasoning(pattern: str, marks: ReasoningMarks) -> str:
    """The pattern, made to match only once the reasoning has ended.

    The server cannot be told that the prompt opens reasoning.
    """
    ends = "|".join(map(escape_literal, marks.ends))
    skip = "" if pattern.startswith("^") else r"[\s\S]*?"
    # The grammar starts at the first group, so a pattern without one becomes one.
    has_group = re.search(r"(?<!\\)\((?!\?)", pattern)
    return f"(?={ends}){skip}({'?:' if has_group else ''}{pattern.removeprefix('^')})"
