"""BNF, ABNF and EBNF: recognised, and translated whole into GBNF by their own rules."""
