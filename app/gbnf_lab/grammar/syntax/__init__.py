"""The words, characters, names and tree of GBNF."""
