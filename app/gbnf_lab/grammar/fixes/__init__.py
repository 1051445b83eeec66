"""The edits that diagnostics offer, built so that they respect the text around them."""
