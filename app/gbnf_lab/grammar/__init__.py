"""GBNF as text: parse, lint, fix, format and sample. Needs no model."""
