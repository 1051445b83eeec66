"""From a schema's text to linked, located nodes."""
