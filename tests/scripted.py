"""A model that says what it is told to, for the UI and for faults that a real one won't show."""

import time

import numpy as np

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.models.protocol import ModelInfo, Prompt

END = "<|end|>"
CONTROLS = [END, "<|user|>"]
WORDS = ["<think>", "</think>", "Sure", "yes", "no", " yes", " no", " running", "RESULT:", "```"]


class ScriptedModel:
    """`script` is the wanted text, or a function from the reply so far to {token: probability}."""

    rewinds_cheaply = True

    def __init__(self, script="", words=(), delay=0.0, context=100_000, opening=""):
        texts = [*CONTROLS, *WORDS, *words]
        self._pieces = [bytes([byte]) for byte in range(256)] + [text.encode() for text in texts]
        self._ids = {piece: token for token, piece in enumerate(self._pieces)}
        self._longest = max(map(len, self._pieces))
        self._script = script
        self.delay = delay
        self._opening = opening
        self.tokenizer = Vocabulary(self._pieces, [256], [256, 257], self._tokenize)
        self.info = ModelInfo("Scripted", "", context, has_template=True)
        self.decoded = 0

    def chat_prompt(self, messages, prefill, inputs=None):
        turns = "".join(f"{message.role}: {message.content}\n" for message in messages)
        return self.raw_prompt(turns + self._opening + prefill)

    def raw_prompt(self, text, text_spans=()):
        return Prompt(text, (tuple(self.tokenizer.split(text)),))

    def close(self):
        pass

    def evaluate(self, prompt, reply, draft, checkpoint):
        time.sleep(self.delay)
        self.decoded += 1
        return [self._logits([*reply, *draft[:count]]) for count in range(len(draft) + 1)]

    def _logits(self, reply):
        said = b"".join(self._pieces[token] for token in reply)
        logits = np.full(len(self._pieces), -20, np.float32)
        logits[:32] = logits[127:256] = -25
        if callable(self._script):
            for text, probability in self._script(said.decode(errors="ignore")).items():
                logits[self._ids[text.encode()]] = np.log(probability)
        else:
            rest = self._script.encode()[len(said) : len(said) + self._longest]
            logits[self._first_token(rest, True) if rest else 256] = 0
        return logits

    def _first_token(self, data, special):
        tokens = (self._ids.get(data[:size]) for size in range(self._longest, 0, -1))
        return next(t for t in tokens if t is not None and (special or t not in (256, 257)))

    def _tokenize(self, text, special):
        data, tokens, done = text.encode(), [], 0
        while done < len(data):
            tokens.append(self._first_token(data[done : done + self._longest], special))
            done += len(self._pieces[tokens[-1]])
        return tokens
