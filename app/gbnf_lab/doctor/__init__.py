"""Reads a finished run and names what went wrong."""
