"""The pass-through proxy behind `gbnf-lab watch`."""
