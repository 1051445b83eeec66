"""The grammar of each JSON type."""
