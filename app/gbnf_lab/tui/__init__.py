"""The terminal interface. It shows a session, and sends it commands."""
