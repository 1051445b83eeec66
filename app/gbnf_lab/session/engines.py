"""Moving a set-up between a server's own handling of a request and ours."""

from dataclasses import replace

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.session.chat.conversation import Chat
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.steering import Steering
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.models import Models
lazy from gbnf_lab.generation.replay.writing import as_schema_request


class EngineCommands:
    """The commands that set a server's handling of a request against ours."""

    def __init__(
        self, context: SessionContext, runs: Runs, chat: Chat, steering: Steering, models: Models
    ) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._chat = chat
        self._steering = steering
        self._models = models

    def compare_with_schema(self) -> None:
        """Sends the schema itself, as an application would, to stand beside the selected reply."""
        request = self._state.require_branch().request
        if not self._models.options.server:
            raise LabError("No server", "Choose the server whose handling is to be compared.")
        if not request.grammar or request.grammar.dialect is not Dialect.JSON:
            raise LabError("No schema", "Only a JSON Schema can be sent as one.")
        self._context.with_model(
            "writing the request",
            lambda runner, _: as_schema_request(request, runner.model),
            lambda sent: self._steering.compare(sent, "sent as a schema"),
        )

    def go_local(self) -> None:
        """Runs the prompt on a local model, where every token can be seen and steered."""
        if not self._models.options.server:
            raise LabError("Already local", "The model runs in this process.")

        def switch() -> None:
            self._models.load(replace(self._models.options, server=None))
            self._chat.try_prompt()

        self._runs.when_idle(switch)
