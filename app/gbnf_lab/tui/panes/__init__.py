"""What the screen shows. A pane only reads the session's state."""
