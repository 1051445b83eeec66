"""String formats as patterns. A named group becomes a rule of that name."""

from typing import NamedTuple

_YEAR = r"(?<year>[1-9]\d{3}|0([1-9]\d\d|0([1-9]\d|0[1-9])))"  # Validators refuse the year 0.
_BY_FOUR = "(0[48]|[2468][048]|[13579][26])"
_LEAP_YEAR = rf"\d\d{_BY_FOUR}|{_BY_FOUR}00"
_MONTH_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = f"{_YEAR}-(?<month_day>{_MONTH_DAY})|(?<leap_year>{_LEAP_YEAR})-02-29"
_HOUR_MINUTE = r"(?<hour_minute>([01]\d|2[0-3]):[0-5]\d)"
_TIME = rf"{_HOUR_MINUTE}:[0-5]\d(\.\d{{1,12}})?([Zz]|[-+]{_HOUR_MINUTE})"

_COUNT = r"(?<duration_count>\d{1,12})"
_CLOCK = rf"(?<duration_time>T({_COUNT}H({_COUNT}M)?({_COUNT}S)?|{_COUNT}M({_COUNT}S)?|{_COUNT}S))"
_CALENDAR = rf"{_COUNT}Y({_COUNT}M)?({_COUNT}D)?|{_COUNT}M({_COUNT}D)?|{_COUNT}D"

_OCTET = r"(?<octet>25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_HEXTET = "(?<hextet>[0-9A-Fa-f]{1,4})"
_LOW_BITS = f"(?<ipv6_end>{_HEXTET}:{_HEXTET}|(?<ipv4>{_IPV4}))"


def _ipv6() -> str:
    """Eight groups, or "::" for one or more of them."""
    forms = [f"({_HEXTET}:){{6}}{_LOW_BITS}"]
    for before in range(8):
        head = f"(({_HEXTET}:){{0,{before - 1}}}{_HEXTET})?" if before else ""
        tail = f"({_HEXTET}:){{{5 - before}}}{_LOW_BITS}" if before < 6 else _HEXTET * (before == 6)
        forms.append(f"{head}::{tail}")
    return "|".join(forms)


def _uri(foreign: str = "") -> tuple[str, str]:
    """An absolute URI and a URI reference. `foreign` are further characters, for IRIs."""
    prefix = "iri" if foreign else "uri"

    def char(name: str, extra: str) -> str:
        return rf"(?<{prefix}_{name}>[-\w.~!$&'()*+,;={extra}{foreign}]|%[0-9A-Fa-f]{{2}})"

    host, segment, query = char("host_char", ""), char("path_char", ":@"), char("char", ":@/?")
    address = rf"\[(?<ipv6>{_ipv6()})\]|{host}*"
    authority = rf"(?<{prefix}_authority>//(({host}|:)*@)?({address})(:\d{{0,5}})?)"
    path = f"(?<{prefix}_path>(/{segment}*)*)"
    ending = rf"(?<{prefix}_ending>(\?{query}*)?(#{query}*)?)"
    rooted = f"{authority}{path}|/({segment}+{path})?"
    absolute = rf"[A-Za-z][-+.A-Za-z0-9]*:({rooted}|{segment}+{path})?{ending}"
    return absolute, f"(?<{prefix}>{absolute})|({rooted}|({host}|@)+{path})?{ending}"


def _email_char(foreign: str) -> str:
    return rf"(?<{'idn_' * bool(foreign)}email_char>[-\w!#$%&'*+/=?^`{{|}}~{foreign}])"


def _label(longest: int, foreign: str = "") -> str:
    name = f"{'idn_' * bool(foreign)}label_{longest}"
    edge = f"[A-Za-z0-9{foreign}]"
    return f"(?<{name}>{edge}([-A-Za-z0-9{foreign}]{{0,{longest - 2}}}{edge})?)"


def _short_domain(room: int, foreign: str = "") -> str:
    """Names of at most `room` characters: a few long labels, or up to eight shorter ones."""
    long_labels, last = divmod(room, 64)
    full, short = _label(63, foreign), _label((room - 63) // 7 - 1, foreign)
    few = rf"(\.{full}){{0,{long_labels - 1}}}(\.{_label(last, foreign)})?"
    return rf"{full}({few}|(\.{short}){{{long_labels + 1},7}})"


def _short_email(foreign: str = "") -> str:
    char = _email_char(foreign)
    return rf"({char}(\.?{char}){{0,31}}|{char}{{33,64}})@{_short_domain(254 - 65, foreign)}"


def _email(foreign: str = "") -> str:
    word, prefix = f"{_email_char(foreign)}+", "idn_" * bool(foreign)
    label = f"(?<{prefix}domain_label>[A-Za-z0-9{foreign}]+(-+[A-Za-z0-9{foreign}]+)*)"
    return rf"{word}(\.{word})*@{label}(\.{label})*"


_FOREIGN = r"\u00A0-\u{10FFFF}"
_POINTER = "(/([^/~]|~[01])*)*"
_VARIABLE = r"(?<template_variable>\w+(\.\w+)*(:[1-9]\d{0,3}|\*)?)"

FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"(?<date>{_DATE})[Tt](?<time>{_TIME})",
    "duration": f"P(({_CALENDAR}){_CLOCK}?|{_CLOCK}|{_COUNT}W)",
    "email": _email(),
    "idn-email": _email(_FOREIGN),
    "hostname": rf"{_label(63)}(\.{_label(63)})*",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
    "uuid": "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    **dict(zip(("uri", "uri-reference"), _uri(), strict=True)),
    **dict(zip(("iri", "iri-reference"), _uri(_FOREIGN), strict=True)),
    "uri-template": (
        rf"""([^\x00-\x20"'%<>\\^`{{|}}\x7F]|%[0-9A-Fa-f]{{2}}"""
        rf"|\{{[+#./;?&]?{_VARIABLE}(,{_VARIABLE})*\}})*"
    ),
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(0|[1-9]\d*)(#|{_POINTER})",
}


class LengthLimits(NamedTuple):
    """A format's limits on lengths. Added to its pattern, they would take a huge automaton."""

    always_met: int  # No text of this length breaks them.
    check: str  # A pattern that a text of the format must also match.
    within: str  # A pattern for the usual texts of the format, all of which meet them.


_EMAIL_CHECK = "^(?=.{0,254}$)[^@]{1,64}@(?!.*[^.]{64})"
LENGTH_LIMITS = {
    "hostname": LengthLimits(253, "^.{0,253}$", _short_domain(253)),
    "email": LengthLimits(65, _EMAIL_CHECK, _short_email()),
    "idn-email": LengthLimits(65, _EMAIL_CHECK, _short_email(_FOREIGN)),
}
