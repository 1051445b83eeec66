"""Comparing the languages of two grammars."""
