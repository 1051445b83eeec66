"""The exchanges that pass through `watch`: a bounded log that any thread may read."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.production.limits import MAX_KEPT_BYTES, MAX_KEPT_EXCHANGES
from gbnf_lab.production.recording import Capture, CaptureUpdate, Recorder, read_recording
from gbnf_lab.text import plural
lazy from gbnf_lab.doctor.finding import Finding
lazy from gbnf_lab.generation.trace import Branch
lazy from gbnf_lab.session.traffic_analysis import TrafficAnalyst
lazy from gbnf_lab.storage.presets import Preset


@dataclass(frozen=True)
class TrafficEntry:
    """One row of the log. It is `done` once it has ended and has been judged."""

    number: int
    started: float
    path: str
    status: int | None = None
    seconds: float = 0.0
    prompt: str = ""  # Shortened, as is the reply's text.
    text: str = ""
    done: bool = False
    verdict: str = "…"
    failed: bool = False
    findings: tuple[Finding, ...] = ()


@dataclass
class _Kept:
    """An exchange in the log, with what has come of its answer."""

    entry: TrafficEntry
    capture: Capture
    parts: list[str] = field(default_factory=list)  # Of the answer, until it has ended.
    size: int = 0
    has_ended: bool = False


class TrafficLog:
    """The latest exchanges. One thread adds to it, and a thread of its own judges them."""

    def __init__(self, title: str, recorder: Recorder | None = None) -> None:
        self.title = title
        self.version = 0  # Changes with each update.
        self._recorder = recorder
        self.on_done: Callable[[TrafficEntry], None] = lambda _: None
        self.on_warning: Callable[[str], None] = lambda _: None
        self._place = title
        self._analyst = TrafficAnalyst()
        self._kept: dict[int, _Kept] = {}
        self._size = 0
        self._changed = threading.Condition()
        self._judge: threading.Thread | None = None

    def entries(self) -> list[TrafficEntry]:
        with self._changed:
            return [kept.entry for kept in self._kept.values()]

    def open(self, number: int) -> tuple[Preset, Branch]:
        with self._changed:
            kept = self._kept.get(number)
        if kept is None:
            raise LabError("No longer kept", "Only the latest exchanges are. --record keeps all.")
        if not kept.has_ended:
            raise LabError("Not finished", "The answer is still coming.")
        return self._analyst.open(f"Exchange {number}", kept.capture)

    def update(self, news: CaptureUpdate) -> None:
        """Takes in the proxy's news. As the only writer, it reads the log without the lock."""
        number, capture = news.number, news.capture
        kept = self._kept.get(number) or _Kept(self._first_entry(number, capture), capture)
        kept.parts.append(capture.answer)
        kept.capture = replace(capture, body=kept.capture.body, answer="")
        text = kept.entry.text + self._analyst.new_text(capture.answer, kept.entry.text)
        if news.is_last:
            kept.capture, kept.parts = replace(kept.capture, answer="".join(kept.parts)), []
            self._record(kept.capture)
        with self._changed:
            status, seconds = capture.status or None, capture.seconds
            kept.entry = replace(kept.entry, status=status, seconds=seconds, text=text)
            kept.has_ended = news.is_last
            self._kept[number] = kept
            self._grow(kept, len(capture.body) + len(capture.answer))
            self.version += 1
            if news.is_last and not self._judge:
                self._judge = threading.Thread(target=self._judge_all, daemon=True)
                self._judge.start()

    def wait_until_judged(self, seconds: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._judge is None, seconds)

    def warn(self, problem: str) -> None:
        """Reports a fault of the watching itself. The title shows the latest."""
        self.title = f"{self._place} · {problem}"
        self.version += 1
        self.on_warning(problem)

    def _first_entry(self, number: int, capture: Capture) -> TrafficEntry:
        return TrafficEntry(
            number, capture.started, capture.path, prompt=self._analyst.prompt(capture)
        )

    def _record(self, capture: Capture) -> None:
        try:
            if self._recorder:
                self._recorder.add(capture)
        except LabError as error:
            self._recorder = None
            self.warn(str(error))

    def _grow(self, kept: _Kept, size: int) -> None:
        kept.size += size
        self._size += size
        while self._size > MAX_KEPT_BYTES or len(self._kept) > MAX_KEPT_EXCHANGES:
            if not (oldest := next((one for one in self._kept.values() if one.has_ended), None)):
                break
            self._size -= self._kept.pop(oldest.entry.number).size

    def _judge_all(self) -> None:
        while kept := self._next_to_judge():
            verdict, failed, findings = self._analyst.judge(kept.capture)
            with self._changed:
                kept.entry = replace(
                    kept.entry, done=True, verdict=verdict, failed=failed, findings=findings
                )
                self.version += 1
            self.on_done(kept.entry)

    def _next_to_judge(self) -> _Kept | None:
        with self._changed:
            waiting = (one for one in self._kept.values() if one.has_ended and not one.entry.done)
            if not (kept := next(waiting, None)):
                self._judge = None
                self._changed.notify_all()
            return kept


def load_recording(path: Path) -> TrafficLog:
    """A log of the file's latest exchanges, which are judged in the background."""
    log, damaged = TrafficLog(str(path)), 0
    for number, capture in enumerate(read_recording(path), 1):
        if capture:
            log.update(CaptureUpdate(number, capture, is_last=True))
        damaged += capture is None
    if damaged:
        log.warn(f"{plural(damaged, 'damaged line')} left out")
    return log
