"""JSON Schema to GBNF."""
