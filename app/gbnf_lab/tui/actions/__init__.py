"""From keys to a session's commands, with the dialogs that they need."""
