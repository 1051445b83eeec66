"""Many requests at once, for scoring."""
