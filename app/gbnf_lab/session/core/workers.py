"""A session's background threads. Their results are handled on the session's own thread."""

import gc
import queue
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Cancelled, Control
from gbnf_lab.models.protocol import Model, ModelOptions, Progress
from gbnf_lab.runtime import interruptible
lazy from gbnf_lab.generation.runner import Runner

Action = Callable[[], object]
Post = Callable[[Action], object]
"""Hands an action to the session's thread. Any thread may call it."""
Loader = Callable[[ModelOptions, Progress], Model]
OnError = Callable[[LabError], object]

CLOSING_SECONDS = 5.0
CANCELLED = LabError("Cancelled", "It was stopped before it finished.")


def nothing(*_: object) -> None:
    """A callback for a result that needs no handling."""


def report(error: LabError) -> NoReturn:
    raise error


class Worker:
    """A thread that runs jobs in order. With `latest_only`, a job gives way to a newer."""

    def __init__(self, post: Post, *, latest_only: bool = False) -> None:
        self._post = post
        self._latest_only = latest_only
        self._jobs: queue.SimpleQueue[Action | None] = queue.SimpleQueue()
        self._outdated = threading.Event()
        self._unhandled = 0
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        """Whether a job is waiting or running, or its result has not been handled yet."""
        return self._unhandled > 0

    def submit[T](
        self,
        job: Callable[[], T],
        then: Callable[[T], object],
        failed: OnError = report,
        pause: float = 0,
    ) -> None:
        """Queues a job. `pause` is how long it waits for a newer one to take its place."""
        if self._latest_only:
            self._outdated.set()
        outdated = self._outdated = threading.Event()

        def handle(result: Action) -> None:
            self._unhandled -= 1
            result()

        def give_way() -> None:
            if outdated.is_set():
                raise Cancelled

        def run() -> Action:
            try:
                with interruptible(give_way):
                    return nothing if outdated.wait(pause) else partial(then, job())
            except Cancelled:
                return nothing if outdated.is_set() else partial(failed, CANCELLED)
            except Exception as error:  # A fault of ours must not take the user's work with it.
                return partial(failed, _explained(error))

        self._unhandled += 1
        self._jobs.put(lambda: self._post(partial(handle, run())))

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        self._jobs.put(None)
        self._thread.join(seconds)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()


def _explained(error: Exception) -> LabError:
    if isinstance(error, LabError):
        return error
    if isinstance(error, OSError):
        return LabError.of_system(error)
    return LabError("Internal error", "".join(traceback.format_exception(error, limit=-3)))


class ModelWorker:
    """The one thread that owns the model."""

    def __init__(self, post: Post, loader: Loader) -> None:
        self._worker = Worker(post)
        self._post = post
        self._loader = loader
        self._runner: Runner | None = None
        self._controls: list[Control] = []

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def load(
        self,
        options: ModelOptions,
        progress: Progress,
        then: Callable[[Model], object],
        failed: OnError,
    ) -> None:
        """Loads a model. The old one stays if the new one fails to load."""
        self.cancel()
        control = self._track(Control())

        def tell(doing: str, fraction: float | None) -> None:
            control.checkpoint()
            self._post(partial(progress, doing, fraction))

        def job() -> Model:
            model = self._loader(options, tell)
            if self._runner:
                self._runner.model.close()
            self._runner = Runner(model)
            gc.collect()
            gc.freeze()  # Modules and vocabularies stay, and scanning them again would stall a key.
            return model

        self._worker.submit(job, then, failed)

    def submit[T](
        self,
        job: Callable[[Runner], T],
        control: Control,
        then: Callable[[T], object],
        failed: OnError,
    ) -> None:
        def run() -> T:
            if self._runner is None:
                raise LabError("No model", "None is loaded. Choose one in the model picker.")
            control.checkpoint()
            return job(self._runner)

        self._track(control)
        self._worker.submit(run, then, failed)

    def cancel(self) -> None:
        for control in self._controls:
            control.cancel.set()

    def close(self) -> None:
        self.cancel()
        self._worker.close()

    def _track(self, control: Control) -> Control:
        self._controls = [*self._controls, control] if self.busy else [control]
        return control
