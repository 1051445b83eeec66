"""The threads behind the TUI. Results come back through a `deliver` that is safe across threads."""

from __future__ import annotations

import functools
import gc
import queue
import threading
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Cancelled, Control
from gbnf_lab.models.protocol import Model, ModelOptions, Progress

if TYPE_CHECKING:
    from gbnf_lab.generation.runner import Runner

T = TypeVar("T")
Deliver = Callable[[Callable[[], object]], object]
Loader = Callable[[ModelOptions, Progress], Model]

CLOSING_SECONDS = 5.0
CANCELLED = LabError("Cancelled", "It was stopped before it finished.")


class Worker:
    """Runs jobs in order on one thread. With `latest_only`, a waiting job gives way to a newer."""

    def __init__(self, deliver: Deliver, *, latest_only: bool = False) -> None:
        self._deliver = deliver
        self._latest_only = latest_only
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue()
        self._newest: Callable[[], None] | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._jobs.unfinished_tasks > 0

    def submit(self, job: Callable[[], T], done: Callable[[T | LabError], object]) -> None:
        def run() -> None:
            result: T | LabError
            try:
                result = job()
            except Cancelled:
                result = CANCELLED
            except LabError as error:
                result = error
            except Exception:  # A fault of ours must not take the user's work down with it.
                result = LabError("Internal error", traceback.format_exc(limit=-3))
            self._deliver(functools.partial(done, result))

        self._newest = run
        self._jobs.put(run)

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        self._jobs.put(None)
        self._thread.join(seconds)

    def _serve(self) -> None:
        while job := self._jobs.get():
            if not self._latest_only or job is self._newest:
                job()
            self._jobs.task_done()


class ModelWorker:
    """The model's one owning thread."""

    def __init__(self, deliver: Deliver, loader: Loader) -> None:
        self._worker = Worker(deliver)
        self._deliver = deliver
        self._loader = loader
        self._runner: Runner | None = None
        self._controls: list[Control] = []

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def load(
        self, options: ModelOptions, progress: Progress, done: Callable[[Model | LabError], object]
    ) -> None:
        """The old model stays if the new one fails to load."""
        self.cancel()
        control = self._track(Control())

        def report(doing: str, fraction: float | None) -> None:
            control.checkpoint()
            self._deliver(functools.partial(progress, doing, fraction))

        def job() -> Model:
            model = self._loader(options, report)
            from gbnf_lab.generation.runner import Runner

            if self._runner:
                self._runner.model.close()
            self._runner = Runner(model)
            gc.collect()
            gc.freeze()  # Modules and vocabularies stay, and scanning them again would stall a key.
            return model

        self._worker.submit(job, done)

    def submit(
        self, job: Callable[[Runner], T], control: Control, done: Callable[[T | LabError], object]
    ) -> None:
        def run() -> T:
            if self._runner is None:
                raise LabError("No model", "None is loaded. Choose one in the model picker.")
            control.checkpoint()
            return job(self._runner)

        self._track(control)
        self._worker.submit(run, done)

    def cancel(self) -> None:
        for control in self._controls:
            control.cancel.set()

    def close(self) -> None:
        self.cancel()
        self._worker.close()

    def _track(self, control: Control) -> Control:
        self._controls = [*self._controls, control] if self.busy else [control]
        return control
