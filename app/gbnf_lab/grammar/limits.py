"""How large a grammar may be."""

from gbnf_lab.files import MEGABYTE

# llama.cpp's limits.
MAX_DEPTH = 256  # Groups within groups, and rules that begin with rules.
MAX_REPEATS = 2000
PORTABLE_REPEATS = MAX_REPEATS - 1  # Build 9222 refuses the limit itself.
MAX_COUNT = 2**64 - 1
MAX_TOKEN_ID = 2**32 - 1

# Ours.
MAX_GRAMMAR_BYTES = 2 * MEGABYTE
MAX_DIAGNOSTICS = 1000
