"""Railroad diagrams of grammars, for a terminal and as SVG."""
