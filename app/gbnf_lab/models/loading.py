"""From what the user named to a model that is ready. llama.cpp is only imported here, on demand."""

from pathlib import Path

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.files import user_path
from gbnf_lab.models.catalogue.default import convertible, ensure_converted
from gbnf_lab.models.catalogue.names import is_hub_name
from gbnf_lab.models.protocol import Model, ModelOptions, Progress
lazy from gbnf_lab.constraints.gbnf.index import index_of
lazy from gbnf_lab.models.catalogue.hub import fetch_gguf
lazy from gbnf_lab.models.local import native
lazy from gbnf_lab.models.local.model import LlamaModel
lazy from gbnf_lab.models.server.api_server import connect


def find_file(name: str | None, progress: Progress) -> Path:
    if converted := convertible(name):
        return ensure_converted(converted, progress)
    assert name is not None  # None is the default model, which is converted.
    if is_hub_name(name):
        return fetch_gguf(name, progress)
    return user_path(name)


def load_model(options: ModelOptions, progress: Progress) -> Model:
    if options.server is not None:
        progress("Connecting to the server", None)
        return connect(options.server)
    path = find_file(options.model, progress)
    progress(f"Loading {path.name}", None)
    model = LlamaModel(path, options)
    index_of(model.tokenizer)  # Now, so that the first token does not wait for it.
    return model


def load_vocabulary(options: ModelOptions, progress: Progress) -> Vocabulary:
    return native.load_vocabulary(find_file(options.model, progress))
