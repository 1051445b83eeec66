"""What an exchange that was only watched amounts to: its reply, its verdict and its findings."""

import io
from dataclasses import replace

from gbnf_lab.doctor.examine import examine, succeeded
from gbnf_lab.doctor.finding import Finding
from gbnf_lab.errors import LabError
from gbnf_lab.generation.replay.explain import Spelling, explain, with_answer
from gbnf_lab.generation.replay.turns import read_turns
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.production.exchange import ApiRequest, Exchange, ServerKind
from gbnf_lab.production.recording import CLIENT_LEFT, NOT_CAPTURED, Capture
from gbnf_lab.production.requests.answers import ServerAnswer, parse_object
from gbnf_lab.production.requests.apis import api_at
from gbnf_lab.storage.library import request_preset
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import shorten

SHOWN_CHARACTERS = 300


class TrafficAnalyst:
    """The judge of watched exchanges. It learns the server from answers, and asks it nothing."""

    def __init__(self) -> None:
        self._server = ServerKind.OTHER
        self._build = ""

    def prompt(self, capture: Capture) -> str:
        api = api_at(capture.path)
        turns = read_turns(api, parse_object(capture.body.encode())) if api else None
        return shorten(turns.prompt, SHOWN_CHARACTERS) if turns else ""

    def new_text(self, lines: str, shown: str) -> str:
        """What some more lines of an answer add to the start of the reply."""
        if len(shown) >= SHOWN_CHARACTERS:
            return ""
        answer = _read(lines, 200)
        calls = (f"{call.name} {call.arguments}".lstrip() for call in answer.calls.values())
        said = "".join([*answer.reasoning, *answer.content, *calls, answer.error])
        return said[: SHOWN_CHARACTERS - len(shown)]

    def open(self, name: str, capture: Capture) -> tuple[Preset, Branch]:
        if not capture.body:
            raise LabError("Nothing to open", "It is not a request for a reply, or is too large.")
        sent = ApiRequest(capture.path, capture.body)
        preset, answer = request_preset(name, sent), _read(capture.answer, capture.status)
        if not answer.ending and capture.break_off not in (CLIENT_LEFT, NOT_CAPTURED):
            answer.error = answer.error or capture.break_off or "The answer has no end."
        self._learn(capture, answer)
        exchange = Exchange(sent, capture.status, "", server=self._server, build=self._build)
        exchange = with_answer(exchange, answer)
        return preset, explain(preset.request, exchange, answer, Spelling(), capture.seconds)

    def judge(self, capture: Capture) -> tuple[str, bool, tuple[Finding, ...]]:
        """The verdict, whether it is a failure, and the findings."""
        refused = capture.status >= 400
        if not capture.body or capture.break_off == NOT_CAPTURED:
            return "not analysed", refused, ()
        try:
            branch = self.open("", capture)[1]
            findings = examine(branch)
        except Exception as error:  # Whatever goes wrong here, the next exchange is still judged.
            return f"not analysed: {shorten(str(error), 200)}", refused, ()
        # A remedy holds a copy of the request, and opening the exchange makes it anew.
        kept = tuple(replace(finding, remedy=None) for finding in findings)
        if branch.stop_reason is StopReason.CANCELLED:
            return "the app hung up", False, kept
        if succeeded(branch, findings):
            return "✓ complete", False, kept
        return "✗ failed" if branch.complete or branch.detail else "✗ incomplete", True, kept

    def _learn(self, capture: Capture, answer: ServerAnswer) -> None:
        api = api_at(capture.path)
        if capture.server == "llama.cpp":
            self._server = ServerKind.LLAMA_SERVER
        elif answer.build == "fp_ollama" or (api and api.is_ollama):
            self._server = ServerKind.OLLAMA
        self._build = answer.build or self._build


def _read(text: str, status: int) -> ServerAnswer:
    answer = ServerAnswer()
    for line in io.BytesIO(text.encode()):
        answer.feed(line)
    answer.close(status)
    return answer
