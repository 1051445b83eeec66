"""The preset in the editors: changing it, judging it and fixing it."""
