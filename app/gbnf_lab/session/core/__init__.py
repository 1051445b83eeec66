"""What the parts of a session share: its state, its events and its threads."""
