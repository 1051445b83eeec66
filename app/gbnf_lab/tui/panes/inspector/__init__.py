"""The inspector's pages, which explain the selected reply."""
