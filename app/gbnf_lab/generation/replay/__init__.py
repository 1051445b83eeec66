"""Sending an application's request as it is, and explaining the reply."""
