"""gbnf-lab's matcher as a logits processor, for programs built on llama-cpp-python."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.protocol import Cursor
from gbnf_lab.errors import LabError
from gbnf_lab.models.local.borrowed import ProcessorList, generation_of, vocabulary_of


def logits_processor(llm: Any, source: Source) -> ProcessorList:
    """What to pass as `logits_processor`, in any number of calls of this `llama_cpp.Llama`."""
    return ProcessorList([GrammarProcessor(llm, source)])


class GrammarProcessor:
    """A logits processor for one grammar. As with `grammar=`, each call starts afresh."""

    def __init__(self, llm: Any, source: Source) -> None:
        self._llm = llm
        self._vocabulary = vocabulary_of(llm)
        self._constraint = build(source, self._vocabulary)
        self._ending = np.zeros(self._vocabulary.size, np.bool_)
        self._ending[list(self._vocabulary.ends)] = True
        self._cursor: Cursor = self._constraint.start()
        self._cursor.mask()  # A fault shows here, where it can still be raised.
        self._generation: object = None
        self._read = np.zeros(0, np.intc)  # The prompt, and the tokens that the cursor has taken.

    def __call__(self, ids: NDArray[np.intc], scores: NDArray[np.single]) -> NDArray[np.single]:
        try:
            mask = self._mask(ids)
        except LabError as error:
            # llama.cpp calls this, and would answer an exception by sampling with no grammar.
            warnings.warn(f"The reply was ended early. {error}", RuntimeWarning, stacklevel=2)
            mask = self._ending
        return np.where(mask, scores, np.single(-np.inf))

    def _mask(self, ids: NDArray[np.intc]) -> NDArray[np.bool_]:
        count = len(self._read)
        if self._continues(ids):
            self._read = ids[: count + 1].copy()
            token = self._vocabulary.token(int(ids[count]))
            if (moved := self._cursor.advance(token)) is None:
                raise LabError("A token does not fit", f"{self._cursor.refusal(token).reason}.")
            self._cursor = moved
        else:
            self._generation, self._read = generation_of(self._llm), ids.copy()
            self._cursor = self._constraint.start()
        if self._cursor.finished:
            return self._ending
        if not (mask := self._cursor.mask()).any():
            raise LabError("Dead end", "The grammar allows no token here.")
        return mask

    def _continues(self, ids: NDArray[np.intc]) -> bool:
        """Whether one more token has been chosen. A draft model's guesses can stand after it."""
        added = len(ids) - len(self._read)
        return (
            len(self._read) > 0
            and generation_of(self._llm) is self._generation
            and (added == 1 or (added > 1 and self._llm.draft_model is not None))
            and np.array_equal(ids[: len(self._read)], self._read)
        )
