"""What a person knows before reading the samples: common notations, and common sets of words."""

# Each is one piece of a sample, whatever punctuation it holds.
NOTATIONS = {
    "uuid": r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "url": r"https?://[-\w.]{1,100}(:\d{1,5})?(/[-\w.~%/?=&#+]{0,200})?",
    "email": r"[-\w.+]{1,64}@([-\w]{1,63}\.){1,4}[A-Za-z]{2,24}",
    "ip": r"\d{1,3}(\.\d{1,3}){3}",
    "mac": r"[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){5}",
    "date": r"\d{4}-[01]\d-[0-3]\d",
    "slashed-date": r"[0-3]?\d/[0-3]?\d/\d{4}",
    "time": r"[0-2]\d:[0-5]\d:[0-5]\d",
}

_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

# Twenty samples seldom show all of such a set.
KNOWN_WORDS = [
    ("month", _MONTHS.split()),
    ("month", [name[:3] for name in _MONTHS.split()]),
    ("weekday", _DAYS.split()),
    ("weekday", [name[:3] for name in _DAYS.split()]),
]

# These name a set that the samples show, and complete one of which they show too little.
COMMON_SETS = {
    "level": ["trace", "debug", "info", "notice", "warn", "warning", "error", "critical", "fatal"],
    "method": ["get", "head", "post", "put", "patch", "delete", "options"],
    "boolean": ["true", "false"],
    "direction": ["north", "east", "south", "west"],
}
