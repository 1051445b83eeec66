"""The search for a better preset."""
