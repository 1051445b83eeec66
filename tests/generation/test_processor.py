import llama_cpp
import pytest
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.generation.processor import logits_processor
from gbnf_lab.grammar.diagnostics import GrammarError
from tests import oracle

COUNT = 'root ::= " one" (", " [a-z]{3,5}){2} "."'
GREEDY = {"temperature": 0, "max_tokens": 12}


@pytest.fixture(scope="module")
def llm(model_path):
    return oracle.peer(model_path, n_ctx=256, n_threads=1, n_threads_batch=1)


def text(llm, prompt, **options):
    return llm(prompt, **GREEDY | options)["choices"][0]["text"]


def as_grammar(source):
    return llama_cpp.LlamaGrammar.from_string(source, verbose=False)


def test_one_processor_gives_the_text_of_grammar_in_call_after_call(llm):
    processor = logits_processor(llm, Source(COUNT))
    calls = [
        ("Count:", {"max_tokens": 1}),
        ("Count: one", {"max_tokens": 3}),  # Just what the last call's next step would have seen.
        ("Count: one", {}),
        ("Count:", {}),
    ]
    ours = [text(llm, prompt, logits_processor=processor, **more) for prompt, more in calls]
    llm.reset()
    assert ours == [text(llm, prompt, grammar=as_grammar(COUNT), **more) for prompt, more in calls]
    assert ours[-1].endswith(".")


def test_chat_completions_under_the_json_grammar(llm):
    source = (oracle.SAMPLES / "json.gbnf").read_text()
    messages = [{"role": "user", "content": "Describe Kyoto as JSON."}]
    processor = logits_processor(llm, Source(source))
    chunks = llm.create_chat_completion(messages, logits_processor=processor, stream=True, **GREEDY)
    ours = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    theirs = llm.create_chat_completion(messages, grammar=as_grammar(source), **GREEDY)
    assert ours == theirs["choices"][0]["message"]["content"]


def test_a_logit_bias_applies_with_the_grammar_and_only_to_its_call(llm):
    processor = logits_processor(llm, Source(" (yes|no)", Dialect.REGEX))
    for word in (" yes", " no"):
        bias = {llm.tokenize(word.encode(), add_bos=False)[0]: 50.0}
        assert text(llm, "Well?", logits_processor=processor, logit_bias=bias) == word
    assert len(processor) == 1


def test_a_draft_models_guesses_are_not_taken_for_the_reply(model_path):
    draft = LlamaPromptLookupDecoding(num_pred_tokens=3)
    llm = oracle.peer(model_path, n_ctx=64, n_threads=1, n_threads_batch=1, draft_model=draft)
    prompt = "Count: one, two, six. Count:"
    ours = text(llm, prompt, logits_processor=logits_processor(llm, Source(COUNT)))
    assert ours == text(llm, prompt, grammar=as_grammar(COUNT))


def test_a_dead_end_ends_the_reply_with_a_warning(llm):
    processor = logits_processor(llm, Source('root ::= "a" [z-a]'))
    with pytest.warns(RuntimeWarning, match="allows no token"):
        assert text(llm, "Say:", logits_processor=processor) == "a"


def test_a_grammar_that_does_not_load_is_refused_at_once(llm):
    with pytest.raises(GrammarError):
        logits_processor(llm, Source("root ::= lost"))
