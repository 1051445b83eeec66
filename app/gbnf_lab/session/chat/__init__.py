"""The conversation: its turns, the replies under way, and steering them."""
