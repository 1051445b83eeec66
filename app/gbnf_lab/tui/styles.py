"""Styles for what is drawn by hand. Each meaning has a sign besides its colour."""

import functools

from rich.style import Style

# Name: attributes, then colours on a dark and on a light theme.
_STYLES = {
    "text": ("", "", ""),
    "definition": ("bold", "#7cb7ff", "#0b57c2"),
    "reference": ("", "#a8c7f0", "#1f4f8f"),
    "string": ("", "#9fd68a", "#22692a"),
    "escape": ("", "#e6c27a", "#8a5a00"),
    "class": ("", "#e9a96b", "#a04a00"),
    "token": ("bold", "#d8a0f0", "#7a2fa8"),
    "operator": ("", "#9aa3ad", "#5a636d"),
    "repeat": ("bold", "#e58fb5", "#a8266a"),
    "comment": ("italic", "#838c96", "#6a737d"),
    "error": ("bold underline", "#ff8a8a on #4a1c1c", "#b00020 on #ffd9d9"),
    "warning": ("underline", "#ffd27a", "#8a5a00"),
    "note": ("underline", "", ""),
    "lit": ("bold underline", "on #1f4c63", "on #bfe3f7"),
    "accepted": ("", "on #1d3d24", "on #cdeccd"),
    "breakpoint": ("bold reverse", "#ff8a8a", "#b00020"),
    "faint": ("", "#838c96", "#6a737d"),
    "label": ("bold", "#7cb7ff", "#0b57c2"),
    "good": ("", "#9fd68a", "#22692a"),
    "bad": ("", "#ff8a8a", "#b00020"),
    "doubt": ("", "#ffd27a", "#8a5a00"),
    "route": ("bold", "#5fd0ff", "#0b57c2"),
    "refused": ("", "#f07f7f", "#c0392b"),
    "found": ("reverse", "#e6c27a", "#8a5a00"),
    "struck": ("strike", "#f07f7f", "#c0392b"),
    "free": ("italic", "#b4bcc4", "#4a535d"),
    "forced": ("bold italic", "#d8a0f0", "#7a2fa8"),
    "selected": ("reverse bold", "", ""),
    "heat1": ("", "on #3a3520", "on #fbf1c4"),
    "heat2": ("underline", "on #5c431a", "on #fbd99a"),
    "heat3": ("bold underline", "on #7a3a1c", "on #f7b48c"),
}
_HEAT = ((0.9, "heat3"), (0.5, "heat2"), (0.1, "heat1"))


@functools.cache
def palette(dark: bool) -> dict[str, Style]:
    return {
        name: Style.parse(f"{attributes} {on_dark if dark else on_light}".strip())
        for name, (attributes, on_dark, on_light) in _STYLES.items()
    }


def heat(rejected_mass: float) -> str:
    return next((name for floor, name in _HEAT if rejected_mass >= floor), "text")


def bar(share: float, width: int) -> str:
    """Anything above nothing shows at least a sliver."""
    eighths = max(round(share * width * 8), share > 0)
    return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()).ljust(width)
