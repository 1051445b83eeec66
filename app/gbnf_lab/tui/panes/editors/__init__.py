"""The editors of the grammar and the prompt."""
