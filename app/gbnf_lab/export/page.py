"""A run as one HTML page, for a bug report."""

import os
import re
from collections.abc import Sequence
from dataclasses import fields
from importlib import resources

import jinja2
from markupsafe import Markup

from gbnf_lab.constraints.dialects import unenforced
from gbnf_lab.diagram.svg import grammar_svg
from gbnf_lab.generation.request import Activation, Sampling, Templating
from gbnf_lab.generation.trace import Branch, Candidate, Step, mass_by_rule
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.models.server.address import KEY_VARIABLE
from gbnf_lab.production.exchange import Exchange
from gbnf_lab.text import inert, percent, plural, quote, shorten

MAX_DETAILED = 300  # Tokens with a table of candidates, each about 2 KB.
MAX_OPEN = 8
MAX_REASON = 160
MAX_DIAGRAMMED = 6000  # Characters of GBNF. Each makes about 50 bytes of SVG.
MAX_EXCHANGE = 200_000  # Characters of a request, and of its answer.
ALWAYS_SHOWN = ("temperature", "seed", "max_tokens", "top_k", "top_p", "min_p")
SHADES = (0.01, 0.1, 0.5, 0.9)  # The least rejected mass for each shade.
SHORTEST_KEY = 8  # Hiding a shorter one would garble ordinary words.

# Addresses, and absolute paths of two parts or more. Quoted text is the user's or the model's.
_PLACE = re.compile(
    r'(?P<quoted>"(?:\\.|[^"\\\n])*")|\bhttps?://[^\s"]*[^\s".,:]'
    r'|(?<![^\s(\'=])(?:~?/[^\s/"]+/|[A-Za-z]:\\)(?:[^\n/\\":]*[/\\](?=\S))*'
)
# In an exchange: the value of a field that holds a credential, and the folder of a model's file.
_CREDENTIAL = re.compile(
    r'("[\w-]*(?:api[_-]?key|authorization|password|secret|access_token)"\s*:\s*")(?:\\.|[^"\\])*',
    re.IGNORECASE,
)
_MODEL_FOLDER = re.compile(r'("model"\s*:\s*")(?:~?/|[A-Za-z]:\\)[^"]*[/\\]')
_ADDRESS = re.compile(r'\bhttps?://[^\s"\\]+')


def export_page(branch: Branch, findings: Sequence[tuple[str, str]]) -> str:
    """The page's HTML. `findings` are (code, message) pairs."""
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    steps, grammar = branch.steps, branch.request.grammar
    inexact = not all(step.exact for step in steps)
    mass = (lambda least: f"{percent(least)} or more") if inexact else percent
    environment.filters.update(mass=mass, percent=percent, plural=plural, quote=quote)
    template = resources.files("gbnf_lab.export").joinpath("page.html").read_text("utf-8")
    telling = sorted(
        range(len(steps)), key=lambda at: (not steps[at].overruled, -steps[at].rejected_mass)
    )
    return environment.from_string(template).render(
        branch=branch,
        request=branch.request,
        settings=_settings(branch),
        remarks=[_without_places(text) for text in (branch.detail, branch.notice) if text],
        findings=[(code, _without_places(message)) for code, message in findings],
        diagram=_diagram(branch.gbnf),
        warnings=[one.message for one in unenforced(grammar)] if grammar else [],
        exchange=_exchange(branch.exchange) if branch.exchange else None,
        overruled=sum(1 for step in steps if step.overruled),
        inexact=inexact,
        detailed=set(telling[:MAX_DETAILED]),
        opened={at for at in telling[:MAX_OPEN] if steps[at].overruled},
        rules=mass_by_rule(steps)[:MAX_OPEN],
        shades=SHADES,
        shade=lambda step: sum(step.rejected_mass >= least for least in SHADES),
        rows=_rows,
        reason=lambda candidate: shorten(candidate.refusal.reason, MAX_REASON),
    )


def _diagram(gbnf: str) -> Markup | None:
    if not 0 < len(gbnf) <= MAX_DIAGRAMMED:
        return None
    grammar, errors = parse(_without_key(gbnf))
    return None if errors else Markup(grammar_svg(grammar))


def _rows(step: Step) -> list[Candidate]:
    listed = any(candidate.token == step.token for candidate in step.candidates)
    return [*step.candidates] if listed else [*step.candidates, step.chosen]


def _settings(branch: Branch) -> dict[str, str]:
    request = branch.request
    values: dict[str, object] = {"mode": request.mode.value, "accept_prompt": request.accept_prompt}
    values["context"] = branch.context
    for given, usual in (
        (request.sampling, Sampling()),
        (request.activation, Activation()),
        (request.templating, Templating()),
    ):
        for name in (field.name for field in fields(given)):
            if name in ALWAYS_SHOWN or getattr(given, name) != getattr(usual, name):
                values[name] = getattr(given, name)
    return {name: shorten(_setting(value), MAX_REASON) for name, value in values.items()}


def _exchange(exchange: Exchange) -> dict[str, object]:
    """The exchange without the addresses and keys that an error, a body or a query can hold."""

    def shown(text: str) -> str:
        text = _MODEL_FOLDER.sub(r"\1…/", _CREDENTIAL.sub(r"\1[key]", text))
        return shorten(text, MAX_EXCHANGE)

    return {
        "path": exchange.request.path.partition("?")[0],
        "body": shown(exchange.request.body),
        "status": exchange.status,
        "reply": shown("\n".join([exchange.reply, *(call.text for call in exchange.calls)])),
        "error": shown(_without_places(_ADDRESS.sub("[server]", exchange.error))),
    }


def _setting(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(quote, value)) or "none"
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _without_places(message: str) -> str:
    """The message without the server's address or any folder. A file's own name stays."""
    return _PLACE.sub(
        lambda found: found["quoted"] or ("[server]" if "://" in found[0] else "…/"), message
    )


def _shown(value: object) -> object:
    """A value as the page may show it. Every one passes through here before it is escaped."""
    if not isinstance(value, str) or isinstance(value, Markup):  # Already escaped.
        return value
    return inert(_without_key(value).replace("\r\n", "\n"))


def _without_key(text: str) -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    return text.replace(key, "[key]") if len(key) >= SHORTEST_KEY else text
