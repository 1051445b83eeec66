"""A source's own problems, together with what each engine would do with its schemas."""

from gbnf_lab.constraints.dialects import Dialect, Source, diagnose
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.grammar.diagnostics import Diagnostic
from gbnf_lab.production.engines.names import Engine


def diagnose_for(
    source: Source, tokenizer: Tokenizer | None = None, engine: Engine | None = None
) -> list[Diagnostic]:
    """Every problem in the source. Given an engine, only its faults count, and failures are errors.

    Without one, tools and requests are judged for the vendored llama.cpp. Whatever else an engine
    would get wrong is a warning.
    """
    own = diagnose(source, tokenizer)
    if source.dialect is not Dialect.JSON:
        return own
    from gbnf_lab.production.engines.reporting import with_faults

    return with_faults(source, own, engine)
