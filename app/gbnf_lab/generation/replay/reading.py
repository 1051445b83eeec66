"""An application's request as one of ours."""

from gbnf_lab.generation.replay.settings import read_activation, read_sampling, read_templating
from gbnf_lab.generation.replay.turns import read_turns
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.production.requests.apis import Api
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.constraint import grammar_of


def read_request(original: ApiRequest) -> Request:
    """The request in our terms. What has no field here, such as an image, stays in `original`."""
    api, body = read_body(original)
    turns = read_turns(api, body)
    is_templated = api.has_messages or (api is Api.OLLAMA_GENERATE and not body.get("raw"))
    return Request(
        grammar_of(body),
        turns.prompt,
        Mode.CHAT if is_templated else Mode.RAW,
        turns.system,
        turns.prefill,
        history=turns.history,
        sampling=read_sampling(api, body),
        activation=read_activation(body),
        templating=read_templating(api, body),
        original=original,
    )
