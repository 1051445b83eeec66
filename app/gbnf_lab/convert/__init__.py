"""JSON Schema and regular expressions to GBNF."""
