"""Presets, settings, conversations and exports on disk."""
