"""Follows the schema converters keyword by keyword, to find the quirks of the table."""
