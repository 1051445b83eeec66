"""The commands. Each module is named after one, and holds its function `command`."""
