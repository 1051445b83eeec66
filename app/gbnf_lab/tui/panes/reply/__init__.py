"""The conversation, and the verdict on the selected reply."""
