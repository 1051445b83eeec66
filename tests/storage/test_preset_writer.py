import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.generation.request import Activation, Mode, Sampling, Templating
from gbnf_lab.models.protocol import Message, Reasoning
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.storage.cases import make_case
from gbnf_lab.storage.preset_writer import save_preset
from gbnf_lab.storage.presets import Example, Preset, load_preset

TEXTS = st.text(st.sampled_from(" \n\r\t#:-'\"\\|,]a1e\x00\x1b\x85\u2028\ufeffé🐢")) | st.text()
COMMENTED = """\
# Team preset. Do not delete.
name: Yes or no   # shown in the picker
grammar: |  # two answers
  root ::= "yes" | "no"

# The prompt that was agreed with legal
prompt: Is ice cold?   # keep short
  # ...or else
sampling:
  # 0 so that CI is stable
  Temperature: 0   # greedy
  # max_tokens: 64
  stop: [a,  # first
    'b']
examples:
  accept:
    # a regression
    - &y yes
    - no      # another
  reject:
    # - Yes    (disabled until the case fix lands)
    - maybe
history:
- user: Is fire hot?  # easy
  assistant: *y
cases:
  - {text: one, expect: yes}  # sure
  - text: two  # unsure
    expect: {n: 2.50}
"""


def saved(tmp_path, text, **changes):
    (path := tmp_path / "mine.yaml").write_bytes(text.encode())
    save_preset(preset := replace(load_preset(path), **changes), path)
    assert load_preset(path) == preset
    return path.read_bytes().decode()


def examples(*accepted):
    return (*map(Example, accepted), Example("maybe", accept=False))


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({}, "", ""),
        ({"prompt": "Is it\ncold?"}, "Is ice cold?", '"Is it\\ncold?"'),
        ({"prompt": "Is it #1?"}, "Is ice cold?", "'Is it #1?'"),
        ({"sampling": Sampling(stop=("a", "b"))}, "Temperature: 0 ", "Temperature: 0.7 "),
        ({"sampling": Sampling(0, 5, stop=("a", "b"))}, "# greedy\n", "# greedy\n  seed: 5\n"),
        ({"sampling": Sampling(0, stop=("a", "b", "c"))}, "'b']", "'b', c]"),
        ({"examples": examples("yes", "no", "y")}, "# another\n", "# another\n    - y\n"),
        ({"examples": examples("yes")}, "- no      # another", "# another"),
        ({"grammar": Source('root ::= "a"\n')}, '"yes" | "no"', '"a"'),
        ({"mode": Mode.RAW}, '"no"\n', '"no"\nmode: raw\n'),
    ],
)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_what_changed_is_written_anew(tmp_path, changes, old, new, start, newline):
    text, expected = (start + one for one in (COMMENTED, COMMENTED.replace(old, new)))
    assert saved(tmp_path, text.replace("\n", newline), **changes) == expected.replace(
        "\n", newline
    )


@settings(max_examples=40)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "prompt": TEXTS,
            "grammar": st.builds(Source, TEXTS),
            "sampling": st.builds(Sampling, stop=st.lists(st.just("a") | TEXTS).map(tuple)),
            "examples": st.lists(st.just("no") | TEXTS).map(lambda texts: examples(*texts)),
            "history": st.lists(st.builds(Message, st.just("user"), TEXTS)).map(tuple),
            "cases": st.lists(TEXTS.map(lambda t: make_case([("text", t)], [t]))).map(tuple),
        },
    )
)
def test_every_comment_survives_any_change(tmp_path_factory, changes):
    text = saved(tmp_path_factory.getbasetemp(), COMMENTED, **changes)
    assert all(comment in text for comment in re.findall("# .*", COMMENTED))
    assert text.startswith("# Team preset. Do not delete.\nname: Yes or no   # shown")


@settings(max_examples=40)
@given(TEXTS, TEXTS, st.lists(TEXTS, max_size=2), st.sampled_from(Dialect), st.booleans())
def test_every_character_and_key_survives(tmp_path_factory, grammar, text, more, dialect, fresh):
    path = tmp_path_factory.getbasetemp() / "round-trip.yaml"
    if fresh:
        path.unlink(missing_ok=True)
    preset = Preset(
        name=text,
        grammar=Source(grammar, dialect),
        prompt=text,
        prefill=grammar,
        sampling=Sampling(stop=tuple(more), temperature=1e-5),
        activation=Activation(triggers=tuple(more)),
        examples=tuple(map(Example, more)),
        path=path,
        history=(Message("user", text), Message("tool", grammar, '{"ids": ["1e3", 1, null]}')),
        templating=Templating(Reasoning.OFF, text, '{"a": "no", "b": false}' if more else ""),
        original=ApiRequest("/completion", grammar) if more else None,
        cases=tuple(make_case([("text", text)], one) for one in (*more, 4, "4", {"a": [text]})),
        cases_file=path.with_name("cases.csv") if more else None,
        answer_rule=text,
    )
    save_preset(preset, path)
    assert load_preset(path) == preset


def test_a_copy_elsewhere_keeps_comments_and_finds_its_files(tmp_path):
    (tmp_path / "g.json").write_text('{"type": "boolean"}')
    (path := tmp_path / "a.yaml").write_text("grammar_file: g.json  # shared\ncases_file: c.csv\n")
    save_preset(load_preset(path), copy := tmp_path / "deep" / "b.yaml")
    assert copy.read_text() == "name: a\ngrammar_file: ../g.json  # shared\ncases_file: ../c.csv\n"
