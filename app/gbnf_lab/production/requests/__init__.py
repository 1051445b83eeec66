"""The bodies of requests and replies, in each API that the engines speak."""
