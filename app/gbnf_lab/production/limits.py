"""How large the things that people bring from production may be."""

from gbnf_lab.convert.limits import MAX_DOCUMENT_LENGTH
from gbnf_lab.files import MEGABYTE

MAX_REQUEST_BYTES = MAX_DOCUMENT_LENGTH
MAX_REPLY_BYTES = 64 * MEGABYTE  # With its logprobs, a token takes about 2 KB.
MAX_LOG_BYTES = 128 * MEGABYTE
MAX_GRAMMARS_IN_A_FILE = 20

# What `watch` looks at and keeps. Traffic past these limits is passed on all the same.
MAX_CAPTURE_BYTES = 16 * MEGABYTE  # Of one answer.
MAX_KEPT_EXCHANGES = 1000
MAX_KEPT_BYTES = 128 * MEGABYTE
