"""What each change to a request does, and that none passes for a cure."""

import json

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source, build
from gbnf_lab.constraints.judge import judge
from gbnf_lab.doctor import variants
from gbnf_lab.doctor.guesses import doubt_after_fix
from gbnf_lab.doctor.hints import format_hint
from gbnf_lab.doctor.summary import describe_odds
from gbnf_lab.generation.odds import AnswerOdds, Odds
from tests.requests import ask, findings, scripted

LABELS = 'root ::= "yes" | no\nno ::= "no way"\n'


def upper(request):
    return variants.with_case(request, variants.LetterCase.UPPER)


@pytest.mark.parametrize(
    ("change", "taken", "refused"),
    [
        (variants.with_leading_space, " no way", "  yes"),
        (variants.with_lead_in, "The answer is no way", "yes"),
        (upper, "NO WAY", "yes"),
    ],
)
def test_a_variant_changes_the_language_once(change, taken, refused):
    changed = change(ask(LABELS)).request
    verdicts = [judge(build(changed.grammar), text).verdict for text in (taken, refused)]
    assert verdicts == ["match", "mismatch"]
    assert change(changed) is None


def test_only_a_closed_set_is_respelled():
    assert upper(ask('root ::= "id: " [a-z]+')) is None


def test_a_schema_is_given_to_the_model_in_short():
    line = {"properties": {"sku": {"type": "string"}, "of": {"$ref": "#/$defs/Line"}}}
    properties = {
        "due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}], "title": "Due"},
        "unit": {"enum": ["kg", "m"], "description": "Of the amount."},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}, "maxItems": 5},
    }
    schema = {"$defs": {"Line": line}, "properties": properties, "required": ["unit", "lines"]}
    assert format_hint(Source(json.dumps(schema, indent=2), Dialect.JSON)).splitlines()[1] == (
        '{"due"?: string (YYYY-MM-DD) | null, "unit": "kg" | "m" (Of the amount), '
        '"lines": [{"sku"?: string, "of"?: ...}] (at most 5 items)}'
    )


def test_a_grammar_of_huge_texts_is_not_sampled_for_a_hint():
    asked = ask("root ::= line{100}\nline ::= [a-z]{200}")
    assert variants.with_format_hint(asked) is variants.with_lead_in(asked) is None


@pytest.mark.parametrize(("chance", "is_cured"), [(0.005, False), (0.6, True)])
def test_a_lead_in_is_no_cure_while_the_answer_stays_unlikely(chance, is_cured):
    def script(said):
        if said == "The answer is":
            return {" yes": chance, " no": chance / 100, " running": 0.39}
        if said:
            return {"The answer is"[len(said) :][:1] or "<|end|>": 1}
        return {"T": 0.99, "yes": 1e-5, "no": 9e-6}

    remedy = findings(scripted(script, ask('root ::= "yes" | "no"')))["forced-guess"].remedy
    assert remedy.caveat
    after = scripted(script, remedy.request)
    assert after.text == "The answer is yes"
    assert ("forced-guess" not in findings(after)) is (not doubt_after_fix(after)) is is_cured


@pytest.mark.parametrize(("own", "is_skew"), [(0.6, False), (0.4, True)])
def test_taking_the_models_first_choice_is_no_skew(own, is_skew):
    odds = Odds((AnswerOdds("a", 1, own), AnswerOdds("b", 0, 1 - own)), 0, 0.5)
    assert ("favour" in describe_odds(odds)) is is_skew
