"""Scoring presets on cases, comparing the scores, and tuning."""
