import contextlib
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Mode, Templating
from gbnf_lab.models.protocol import Message, Reasoning
from gbnf_lab.places import BUNDLED
from gbnf_lab.storage.library import entries, open_target, user_folder
from gbnf_lab.storage.preset_writer import save_preset
from gbnf_lab.storage.presets import Preset, load_preset, parse_preset

PATH = Path("mine.yaml")
GRAMMAR = 'grammar: root ::= "a"\n'
SAMPLE = (BUNDLED / "presets" / "think-then-answer.yaml").read_text()
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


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
        (LAUGHS, "more than 1,000,000 values"),
        ("cases: &a [*a]", "an alias stands inside its own value"),
        (f"{GRAMMAR}prompt: Fix issue #42 now", ':2: prompt is cut short at "#42 now"'),
        (f"{GRAMMAR}prompt: #1 in the charts", ":2: prompt is cut short"),
        (f"{GRAMMAR}examples:\n  reject:\n  - é #12", ":4: Each of reject is cut short"),
        (f"{GRAMMAR}history:\n- user: I am #1", ":3: user is cut short"),
        (f"{GRAMMAR}cases:\n- text: a\n  expect: #fff", ":4: expect is cut short"),
        (f"{GRAMMAR}history:\n- robot: hello", ':3: "robot" is not a role'),
        (f"{GRAMMAR}chat_template_file: none.jinja", ":2: Cannot read"),
        (f"{GRAMMAR}original: {{path: /completion}}", "needs both `path` and `body`"),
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


def test_a_hash_is_a_comment_wherever_it_cannot_be_text():
    text = f"{GRAMMAR}prompt: C# or F#  # ask\nsystem: 'No #1' #x\nmode: raw #y\nsampling: #z\n"
    preset = parse_preset(text, PATH)
    assert (preset.prompt, preset.system, preset.mode) == ("C# or F#", "No #1", Mode.RAW)


def test_history_reads_short_turns_pairs_and_the_chat_apis_form():
    text = f"""{GRAMMAR}history:
    - user: Is ice cold?
    - Assistant: yes
    - {{user: "And fire?", assistant: no}}
    - {{role: tool, content: 007, tool_call_id: a1}}
    """
    assert parse_preset(text, PATH).request.history == (
        Message("user", "Is ice cold?"),
        Message("assistant", "yes"),
        Message("user", "And fire?"),
        Message("assistant", "no"),
        Message("tool", "007", '{"tool_call_id": "a1"}'),
    )


def test_template_keys_make_the_requests_templating(tmp_path):
    (tmp_path / "mine.jinja").write_text("{{ messages }}")
    options = "template_options: {enable_thinking: no, effort: low, budget: 5, id: '5'}"
    text = f"{GRAMMAR}reasoning: off\nchat_template_file: mine.jinja\n{options}"
    assert parse_preset(text, tmp_path / PATH).request.templating == Templating(
        Reasoning.OFF,
        "{{ messages }}",
        '{"enable_thinking": false, "effort": "low", "budget": 5, "id": "5"}',
    )


def test_a_request_leaves_its_turns_out_of_the_preset():
    preset = Preset(history=(Message("user", "a"), Message("assistant", "b")))
    later = replace(preset.request, history=preset.history * 2, system="Be brief.")
    assert preset.with_request(later) == replace(preset, system="Be brief.")


@settings(max_examples=200)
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
