"""The terminal interface, one file per pane."""
