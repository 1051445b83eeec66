"""Building a grammar from expressions, and writing it as GBNF."""
