import contextlib

import gguf
import numpy as np
import pytest

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.local.model import LlamaModel
from gbnf_lab.models.protocol import Message, ModelOptions
from tests.models.tiny import write_model

FIRST = [Message("user", "Hello there")]
SECOND = [*FIRST, Message("assistant", "Hi"), Message("user", "Again")]
LONG = list(range(100, 130))
# A conversation, a reply and a draft: on, back, aside, and across turns.
VISITS = [
    (FIRST, LONG, []),
    (FIRST, LONG, []),
    (FIRST, LONG[:3], []),
    (FIRST, [*LONG[:2], 50, 51], []),
    (FIRST, [], []),
    (FIRST, [], []),
    (SECOND, LONG, []),
    (SECOND, LONG[:20], [60, 61, 62]),
    (SECOND, [*LONG[:20], 70], []),
    (FIRST, LONG[:1], []),
    ([Message("user", "Other")], LONG[:1], []),
]


def opened(path):
    return contextlib.closing(LlamaModel(path, ModelOptions(threads=1)))


def logits(model, messages, reply, draft, checkpoint=lambda: None):
    return np.array(model.evaluate(model.chat_prompt(messages, ""), reply, draft, checkpoint))


def fresh_logits(path, *visit):
    with opened(path) as model:
        return logits(model, *visit)


@pytest.fixture(params=["llama", "mamba", "jamba", "gemma3"])
def path(request, tmp_path):
    """Plain attention, recurrent, hybrid and sliding-window."""
    return write_model(tmp_path / f"{request.param}.gguf", request.param)


def test_a_rewind_gives_the_logits_of_a_fresh_load(path):
    with opened(path) as model:
        assert model.rewinds_cheaply == (path.stem in ("llama", "gemma3"))
        for visit in VISITS:
            # Only rounding may differ, where a draft was decoded in one batch.
            assert np.allclose(logits(model, *visit), fresh_logits(path, *visit), atol=1e-3), visit


def test_these_models_remember_earlier_tokens(path):
    """Otherwise a wrong rewind would pass unseen."""
    first, second = (fresh_logits(path, FIRST, [start, *LONG[:5]], []) for start in (50, 51))
    assert not np.allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("batches", [1, 5])
def test_a_cancelled_evaluation_leaves_a_usable_cache(path, batches):
    allowance = iter(range(batches))
    with opened(path) as model:
        with pytest.raises(StopIteration):
            logits(model, SECOND, LONG, [], lambda: next(allowance))
        visit = SECOND, LONG, []
        assert np.array_equal(logits(model, *visit), fresh_logits(path, *visit))


def test_without_a_template_chat_falls_to_raw_mode_and_says_so(tmp_path):
    with opened(write_model(tmp_path / "base.gguf", "llama", template=None)) as model:
        branch = generate(Runner(model), Request(Source('root ::= "ok"'), "Say it:"))
    assert (branch.prompt_text, branch.text, branch.complete) == ("Say it:", "ok", True)
    assert "raw mode" in branch.notice


@pytest.mark.parametrize(
    ("architecture", "pooling"), [("bert", None), ("llama", gguf.PoolingType.LAST)]
)
def test_an_embedding_model_is_refused(tmp_path, architecture, pooling):
    with pytest.raises(LabError, match="does not generate text"):
        opened(write_model(tmp_path / "embed.gguf", architecture, pooling=pooling))


@pytest.mark.parametrize("length", [0, 4, 30, 2000, 20_000, -64])
def test_a_truncated_file_is_refused(tmp_path, length, capfd):
    path = write_model(tmp_path / "cut.gguf", "llama")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(LabError, match="cut short" if length else "not a GGUF"):
        opened(path)
    assert capfd.readouterr() == ("", "")
