"""Reading GBNF: its words, its parser and the nodes that it makes."""
