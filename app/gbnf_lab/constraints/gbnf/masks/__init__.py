"""Which tokens a GBNF state allows, found by matching the whole vocabulary at once.

Every character of every token is one bit (`layout`). A set of bits marks how far the tokens have
been read (`marks`), and a few array operations move all marks over a character, or over any run of
a class. `walk` moves them through a grammar.
"""
