"""What the screen shows. A pane only reads the State."""
