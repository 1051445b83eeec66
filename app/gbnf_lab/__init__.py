"""A terminal playground and debugger for llama.cpp grammars."""
