"""What each engine does with a schema: what it refuses, drops, ignores and reorders."""
