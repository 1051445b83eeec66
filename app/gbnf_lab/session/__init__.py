"""What the command line and the TUI share: the model's thread and the chat."""
