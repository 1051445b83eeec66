"""Regular expressions to GBNF."""
