"""JSON values as people keep them, with the place of each part in the text."""
