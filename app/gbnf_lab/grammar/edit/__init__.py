"""Changes to a grammar's text: fixes, renames and formatting."""
