"""What an editor does with a whole grammar: repair, format, navigate, complete and rewrite."""
