"""Files that hold a grammar or a request inside something else: scripts, logs and programs."""
