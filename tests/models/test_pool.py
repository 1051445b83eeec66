"""Many sequences in one cache, against each of them alone."""

import contextlib
import random

import numpy as np
import pytest

from gbnf_lab.models.local.context import NativeContext
from gbnf_lab.models.local.model import LlamaModel
from gbnf_lab.models.local.pool import NativePool
from gbnf_lab.models.protocol import ModelOptions, Prompt
from tests.models.tiny import write_model

START = tuple(range(40, 180))


def go_on():
    pass


def opened(tmp_path, architecture):
    path = write_model(tmp_path / "tiny.gguf", architecture)
    return contextlib.closing(LlamaModel(path, ModelOptions(threads=1, context=512)))


@pytest.fixture(params=["llama", "gemma3"])
def model(request, tmp_path):
    with opened(tmp_path, request.param) as model:
        yield model


@pytest.fixture
def pool(model):
    with contextlib.closing(NativePool(model.tokenizer, 256, 1)) as pool:
        yield pool


@pytest.fixture
def decoded(monkeypatch):
    """The number of tokens in each batch."""
    counts, decode = [], NativeContext.decode
    monkeypatch.setattr(
        NativeContext,
        "decode",
        lambda self, batch: counts.append(len(batch)) or decode(self, batch),
    )
    return counts


def alone(model, ids):
    prompt = Prompt("", (tuple(map(model.tokenizer.token, ids)),))
    return model.evaluate(prompt, [], [], go_on)[0]


def test_sequences_that_grow_fork_and_crowd_each_other_keep_their_own_logits(model, pool):
    draw, sequences, crowded = random.Random(1), [START], 0
    for _ in range(80):
        base = draw.choice([START, START[:9], draw.choice(sequences)])
        fork = base[: len(base) - draw.randrange(3)] + tuple(draw.choices(range(50, 53), k=9))
        grown = [(*ids, draw.randrange(50, 53)) for ids in sequences[-12:] if len(ids) < 200]
        sequences = [*grown, fork[: draw.randint(max(len(fork) - 12, 1), len(fork))]]
        rows = pool.evaluate(sequences, go_on)
        assert sequences[0] in rows
        crowded += len(rows) < len(set(sequences))
        for ids in draw.sample(sorted(rows), min(len(rows), 3)):
            expected = alone(model, ids)
            assert np.abs(rows[ids] - expected).max() < 0.02 * expected.std()
    assert crowded


def test_what_sequences_share_is_read_once(pool, decoded):
    sequences = [(*START, 7, 8), (*START, 7, 9), (*START, 5)]
    pool.evaluate(sequences, go_on)
    assert sum(decoded) == len(START) + 4
    pool.evaluate([(*ids, 1) for ids in sequences], go_on)
    assert decoded[-1] == 3


def test_a_restart_keeps_the_shared_start_and_rounds_as_a_new_pool_does(pool, decoded):
    sequences = [(*START, 7, 8), (*START, 5)]
    first = pool.evaluate(sequences, go_on)
    pool.evaluate([(*START, 7, 8, 9), (*START, 3, 3)], go_on)
    pool.restart()
    decoded.clear()
    again = pool.evaluate(sequences, go_on)
    assert sum(decoded) < 20
    assert all(np.array_equal(first[ids], again[ids]) for ids in sequences)


def test_a_cancelled_batch_leaves_a_usable_pool(model, pool):
    allowance = iter(range(2))
    with pytest.raises(StopIteration):
        pool.evaluate([START], lambda: next(allowance))
    expected = alone(model, START)
    assert np.abs(pool.evaluate([START], go_on)[START] - expected).max() < 0.02 * expected.std()


def test_a_recurrent_model_has_no_pool(tmp_path):
    with opened(tmp_path, "mamba") as model:
        assert model.sequence_pool() is None
