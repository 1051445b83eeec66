"""A grammar from sample outputs."""
