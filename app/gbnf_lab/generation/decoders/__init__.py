"""Where tokens come from: a local model, a server or a recorded reply."""
