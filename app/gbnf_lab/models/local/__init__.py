"""llama.cpp in this process, and its parser in a child process."""
