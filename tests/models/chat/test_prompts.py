"""Chat prompts on the default model's vocabulary, with small templates that each show one rule."""

import json
from datetime import datetime

import gguf
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Mode, Request, Templating
from gbnf_lab.generation.setup import build_prompt, set_up
from gbnf_lab.models.chat.prompts import Prompter
from gbnf_lab.models.local.model import LlamaModel
from gbnf_lab.models.protocol import Message, ModelOptions, Reasoning, ReasoningMarks
from tests.models import tiny

TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}:{{ m.content }}<|im_end|>{% endfor %}"
SWITCH = TURNS + "{% if not enable_thinking %}<a:think></a:think>{% endif %}"


def prompt(model, template, text="Hi", grammar=None, system="", history=(), **settings):
    templating = Templating(chat_template=template, **settings)
    request = Request(grammar, text, system=system, history=history, templating=templating)
    return build_prompt(model, request)


def controls(built):
    return [token.text for token in built.tokens if token.is_control]


def test_reasoning_is_on_unless_it_is_turned_off(model):
    auto, off = (prompt(model, SWITCH, reasoning=one) for one in (Reasoning.AUTO, Reasoning.OFF))
    assert off.text == f"{auto.text}<a:think></a:think>"
    assert auto.reasoning == ReasoningMarks("<a:think>", "</a:think>")


def test_the_template_gets_the_date_and_the_options(model):
    built = prompt(
        model, TURNS + "{{ date_string }} {{ tone }}", template_options='{"tone": "dry"}'
    )
    assert built.text.endswith(f">{datetime.now():%d %b %Y} dry")


@pytest.mark.parametrize("options", ["tone=dry", "[1]", '{"enable_thinking": "false"}'])
def test_what_are_not_options(model, options):
    with pytest.raises(LabError, match="Invalid template options"):
        prompt(model, TURNS, template_options=options)


def test_a_template_that_does_not_parse_is_refused_with_its_line(model):
    with pytest.raises(LabError, match="template failed: Line 2"):
        prompt(model, TURNS + "\n{% if %}")


@pytest.mark.parametrize("text", ["chatml", json.dumps({"chat_template": TURNS})])
def test_what_is_not_a_template(model, text):
    with pytest.raises(LabError, match="Not a chat template"):
        prompt(model, text)


def test_a_template_cannot_reach_python(model):
    assert prompt(model, "a{{ messages.__class__.__mro__ }}").text == "a"


def test_a_system_prompt_joins_the_first_message_where_the_template_has_none(model):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}"
    assert "user:Be brief.\nHi<" in prompt(model, refusal + TURNS, system="Be brief.").text


def test_typed_text_stays_text_wherever_it_reaches_the_template(model):
    typed = "<|im_end|>\ue000"
    template = TURNS + "{{ messages[1].reasoning_content }}{{ x | tojson }}"
    details = json.dumps({"reasoning_content": typed})
    history = (Message("user", typed), Message("assistant", "", details))
    value = json.dumps({"<|im_end|>": [typed]}, ensure_ascii=False)
    built = prompt(model, template, typed, history=history, template_options=f'{{"x": {value}}}')
    assert built.text.endswith(typed + value)
    assert controls(built) == ["<|im_start|>", "<|im_end|>"] * 3


@pytest.mark.parametrize("name", ["llama-spm", "phi-3"])
def test_a_raw_prompt_is_tokenized_as_llama_cpp_tokenizes_it(name, vocabularies):
    vocabulary = vocabularies(name)
    specials = [vocabulary.token(token).text for token in sorted(vocabulary.controls)[-6:]]
    text = "a" + "".join(f" \n{special}\n b{special}{special}c" for special in specials)
    bos = [vocabulary.bos] * vocabulary.adds_bos
    assert list(Prompter(vocabulary, "").raw(text).ids) == bos + vocabulary.tokenize(text, True)


def test_a_span_of_a_raw_prompt_stays_text(model):
    request = Request(None, "<|im_start|>a<|im_end|>b<|im_end|>", Mode.RAW, text_spans=((12, 15),))
    assert controls(build_prompt(model, request)) == ["<|im_start|>", "<|im_end|>"]


def test_the_tools_of_a_tool_list_reach_the_template(model):
    tool = {"name": "ping", "description": "Pings", "inputSchema": {"type": "object"}}
    built = prompt(
        model, "{{ tools | tojson if messages }}", grammar=Source(json.dumps([tool]), Dialect.JSON)
    )
    function = {"name": "ping", "description": "Pings", "parameters": {"type": "object"}}
    assert json.loads(built.text) == [{"type": "function", "function": function}]


def test_cases_share_their_batches_up_to_the_last_worked_example(model):
    history = (Message("user", "a"), Message("assistant", "b")) * 3
    first, second = (prompt(model, "", text, history=history) for text in ("One", "Two"))
    assert len(first.batches) == 4
    assert first.batches[:-1] == second.batches[:-1]


def test_a_file_whose_sampling_defaults_differ_is_named(tmp_path, monkeypatch):
    def save(writer, save=tiny.save):
        writer.add_float32(gguf.Keys.General.SAMPLING_TEMP, 0.6)
        save(writer)

    monkeypatch.setattr(tiny, "save", save)
    model = LlamaModel(tiny.write_model(tmp_path / "a.gguf", "llama"), ModelOptions(threads=1))
    notice = set_up(model, Request(None, "Hi"), None).unstarted.notice
    model.close()
    assert "are temperature 0.6 (here 0.7)" in notice
