"""What can be worked out from a parsed grammar."""
