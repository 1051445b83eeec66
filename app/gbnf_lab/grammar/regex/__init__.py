"""Regular expressions, read into the expressions that grammars are built from."""
