"""From source text to a tree, reading on past mistakes."""
