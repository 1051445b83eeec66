"""The files behind a session: opening, saving and drafts of unsaved work."""
