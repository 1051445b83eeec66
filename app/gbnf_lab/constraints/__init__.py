"""Which text and which tokens a grammar allows, and why."""
