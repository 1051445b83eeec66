import contextlib
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Mode, Sampling
from gbnf_lab.places import BUNDLED
from gbnf_lab.storage.library import entries, open_target, user_folder
from gbnf_lab.storage.preset_writer import save_preset
from gbnf_lab.storage.presets import Example, Preset, load_preset, parse_preset

PATH = Path("mine.yaml")
GRAMMAR = 'grammar: root ::= "a"\n'
SAMPLE = (BUNDLED / "presets" / "think-then-answer.yaml").read_text()
TEXTS = st.text(st.sampled_from(" \n\r\t#:-'\"\\|a\x00\x1b\x85\u2028\ufeffé🐢")) | st.text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{GRAMMAR}promt: x", 'mine.yaml:2: unknown key "promt". Did you mean prompt?'),
        (f"{GRAMMAR}sampling:\n  seed: 1\n  temprature: 1", ":4: unknown key"),
        (f"{GRAMMAR}sampling: {{temperature: nan}}", ":2: temperature must be a number from 0"),
        (f"{GRAMMAR}mode: instruct", ":2: mode must be chat or raw"),
        (f"{GRAMMAR}prompt: a\nprompt: b", ':3: "prompt" is given twice'),
        (f"{GRAMMAR}examples:\n  accept:\n  - {{}}", ":4: Each of accept must be text"),
        (f"{GRAMMAR}server: somewhere", ':2: unknown key "server"'),
        (f"{GRAMMAR}prompt: !!python/name:os.system ''", ":2: prompt starts with a YAML tag"),
        (f"{GRAMMAR}\tprompt: a", ":2: not valid YAML"),
        (f"{GRAMMAR}grammar_file: a.gbnf", "not both"),
        ("grammar_file: missing.gbnf", "No such file"),
        ("prompt: hello", "needs `grammar` or `grammar_file`"),
        ("- a list", "key: value"),
        ("prompt: " + "[" * 20 + "]" * 20, "more than 16 levels"),
        ("prompt: " + "[" * 100_000, "nesting"),
        ("a: &a [x]\nb: [" + "*a," * 101 + "]", "more than 100 aliases"),
        ("a: [" + "1," * 60_000 + "]", "more than 50,000 values"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_give_the_file_the_line_and_the_cause(text, message):
    with pytest.raises(LabError, match=re.escape(message)):
        parse_preset(text, PATH)


def test_a_file_over_the_limit_is_refused(tmp_path):
    (path := tmp_path / PATH).write_text(GRAMMAR + "#" * (5 << 20))
    with pytest.raises(LabError, match="over the limit"):
        load_preset(path)


def test_examples_stay_as_typed():
    preset = parse_preset(f"{GRAMMAR}examples: {{accept: [yes, no, 007, 1.10, null, ~]}}", PATH)
    assert [one.text for one in preset.examples] == ["yes", "no", "007", "1.10", "null", "~"]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        f"\n\n---\n{SAMPLE}\n\n",
        SAMPLE.replace("mode: raw", "Mode: RAW"),
    ],
    ids=["bom", "crlf", "blank-lines", "letter-case"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (path := tmp_path / "my [odd] préset.YAML").write_bytes(saved.encode())
    assert open_target(str(path)) == parse_preset(SAMPLE, path)


@settings(max_examples=150)
@given(TEXTS, TEXTS, st.lists(TEXTS, max_size=2), st.sampled_from(Dialect))
def test_every_character_survives_saving(tmp_path_factory, grammar, text, more, dialect):
    path = tmp_path_factory.getbasetemp() / "round-trip.yaml"  # So each save also patches one.
    preset = Preset(
        name=text,
        grammar=Source(grammar, dialect),
        prompt=text,
        prefill=grammar,
        sampling=Sampling(stop=tuple(more), temperature=1e-5),
        examples=tuple(map(Example, more)),
        path=path,
    )
    save_preset(preset, path)
    assert load_preset(path) == preset


def test_saving_keeps_comments(tmp_path):
    (path := tmp_path / PATH).write_text(f"# Mine.\n{GRAMMAR}# The question.\nprompt: a\n")
    save_preset(replace(load_preset(path), prompt="b", mode=Mode.RAW), path)
    assert path.read_text() == f"# Mine.\n{GRAMMAR}# The question.\nprompt: b\nmode: raw\n"


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.text("\n :-[]{}&*!|>'\"#?%\0a0"))))
def test_a_damaged_preset_loads_or_gives_a_message(damage):
    text = SAMPLE
    for at, noise in damage[:4]:
        text = text[:at] + noise + text[at + 1 :]
    with contextlib.suppress(LabError):
        assert parse_preset(text, PATH).request.sampling.max_tokens > 0


def test_the_users_presets_hide_bundled_ones_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_preset(Preset("Mine"), user_folder() / "sentiment.yaml")
    (user_folder() / "bad.yml").write_text("promt: a")
    assert open_target("Sentiment").name == "Mine"
    assert "Did you mean prompt?" in next(one for one in entries() if one.key == "bad").about()
    with pytest.raises(LabError, match="Did you mean contact-card"):
        open_target("contactcard")
