"""Ways to take a set-up or a run out of gbnf-lab."""
