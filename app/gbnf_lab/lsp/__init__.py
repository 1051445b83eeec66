"""The language server: the editor's view of the same checks and edits as the command line."""
