"""Scoring a preset on cases, comparing two, and searching for a better one."""
