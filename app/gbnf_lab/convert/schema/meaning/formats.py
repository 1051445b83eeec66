"""String formats as patterns. A named group becomes a rule of that name."""

_LEAP_YEAR = r"\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_MONTH_DAY = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = rf"\d{{4}}-(?<month_day>{_MONTH_DAY})|(?<leap_year>{_LEAP_YEAR})-02-29"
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
    address = rf"\[[0-9A-Fa-f:.]{{2,45}}\]|{host}*"
    authority = rf"(?<{prefix}_authority>//(({host}|:)*@)?({address})(:\d{{0,5}})?)"
    path = f"(?<{prefix}_path>(/{segment}*)*)"
    ending = rf"(?<{prefix}_ending>(\?{query}*)?(#{query}*)?)"
    rooted = f"{authority}{path}|/({segment}+{path})?"
    absolute = rf"[A-Za-z][-+.A-Za-z0-9]*:({rooted}|{segment}+{path})?{ending}"
    return absolute, f"(?<{prefix}>{absolute})|({rooted}|({host}|@)+{path})?{ending}"


def _email(foreign: str = "") -> str:
    word = rf"(?<email_word>[-\w!#$%&'*+/=?^`{{|}}~{foreign}]+)"
    label = f"(?<domain_label>[A-Za-z0-9{foreign}]+(-+[A-Za-z0-9{foreign}]+)*)"
    return rf"{word}(\.{word})*@{label}(\.{label})*"


_FOREIGN = r"\u00A0-\u{10FFFF}"
_LABEL = "(?<host_label>[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?)"
_POINTER = "(/([^/~]|~[01])*)*"
_VARIABLE = r"(?<template_variable>\w+(\.\w+)*(:[1-9]\d{0,3}|\*)?)"

FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"(?<date>{_DATE})[Tt](?<time>{_TIME})",
    "duration": f"P(({_CALENDAR}){_CLOCK}?|{_CLOCK}|{_COUNT}W)",
    "email": _email(),
    "idn-email": _email(_FOREIGN),
    "hostname": rf"{_LABEL}(\.{_LABEL})*",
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
