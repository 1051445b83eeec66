"""Findings about a request that was sent to an engine as it is."""
