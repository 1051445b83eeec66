"""Rewrites schemas so that every known engine takes them, and never so that they admit less."""
