"""What sampling settings amount to, alike for a local model, a server and an export."""

import math
import re
from collections.abc import Callable, Iterable, Mapping

from gbnf_lab.constraints.protocol import NO_ID, Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Sampling, is_token_id
from gbnf_lab.text import quote

# Whether each of llama.cpp's samplers does anything under given settings.
_IS_ON: dict[str, Callable[[Sampling], object]] = {
    "penalties": lambda sampling: sampling.penalises,
    "dry": lambda sampling: sampling.dry_multiplier and sampling.dry_penalty_last_n,
    "top_n_sigma": lambda sampling: sampling.top_n_sigma > 0,
    "top_k": lambda sampling: sampling.top_k,
    "typ_p": lambda sampling: sampling.typical_p < 1,
    "top_p": lambda sampling: sampling.top_p < 1,
    "min_p": lambda sampling: sampling.min_p,
    "xtc": lambda sampling: sampling.xtc_probability,
    "temperature": lambda _: True,
    "adaptive_p": lambda sampling: sampling.adaptive_target >= 0,
}
_NAMES = {name.replace("_", ""): name for name in _IS_ON} | {
    "temp": "temperature",
    "nucleus": "top_p",
    **dict.fromkeys(("typ", "typical", "typicalp"), "typ_p"),
}
_BIAS = re.compile(r"(.+?)([+-](?:inf|\d+\.?\d*(?:e[+-]?\d+)?|\.\d+))", re.DOTALL)


def active_samplers(sampling: Sampling) -> tuple[str, ...]:
    """The samplers that have an effect, in order. Mirostat leaves only the temperature."""
    names = _sampler_names(sampling.samplers)
    if unknown := [name for name in names if name not in _IS_ON]:
        raise LabError(f"Unknown sampler {quote(unknown[0])}", f"There are {', '.join(_IS_ON)}.")
    if sampling.mirostat:
        return ("temperature",)
    return tuple(name for name in names if _IS_ON[name](sampling))


def token_biases(sampling: Sampling, tokenizer: Tokenizer) -> dict[int, float]:
    """The bias of each token. A text stands for all of its tokens, as on llama-server."""
    biases: dict[int, float] = {}
    for entry in sampling.logit_bias:
        name, bias = parse_bias(entry)
        if is_token_id(name):
            ids = [int(name)]
        else:
            ids = [token.id for token in tokenizer.split(name, special=True)]
        for token in ids:
            if token == NO_ID or token >= tokenizer.size:
                raise LabError(f"Invalid logit bias {quote(entry)}", "The model has no such token.")
            biases[token] = biases.get(token, 0.0) + bias
    return biases


def parse_bias(entry: str) -> tuple[str, float]:
    """The token's id or text, and its bias."""
    if not (found := _BIAS.fullmatch(entry)):
        advice = "Write a token's id or text and a signed number: 42+1.5, no-inf."
        raise LabError(f"Invalid logit bias {quote(entry)}", advice)
    return found[1], float(found[2])


def defaults_notice(sampling: Sampling, recommended: Iterable[tuple[str, str]]) -> str:
    """A sentence on the settings that differ from the model's own, or "" if none does."""
    differing: Mapping[str, str] = {
        name: shown for name, text in recommended if (shown := _difference(sampling, name, text))
    }
    if not differing:
        return ""
    listed = ", ".join(f"{name} {shown}" for name, shown in differing.items())
    return f"This model's own defaults, which llama.cpp uses unless told otherwise, are {listed}."


def _sampler_names(entries: Iterable[str]) -> list[str]:
    """Our names for samplers in any of llama.cpp's spellings, also several to an entry."""
    names = (name for entry in entries for name in re.split(r"[;,\s]+", entry.lower()) if name)
    return [_NAMES.get(re.sub("[-_]", "", name), name) for name in names]


def _difference(sampling: Sampling, name: str, text: str) -> str:
    if name == "samplers":
        theirs, ours = _sampler_names([text]), _sampler_names(sampling.samplers)
        return "" if theirs == ours else quote(";".join(theirs))
    try:
        value, own = float(text), getattr(sampling, name)
    except ValueError:  # llama.cpp passes over such a value too.
        return ""
    return "" if math.isclose(value, own, abs_tol=1e-5) else f"{value:g} (here {own:g})"
