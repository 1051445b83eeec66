"""The decoding loop and the Trace that it records."""
