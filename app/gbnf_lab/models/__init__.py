"""Finding and loading models. The only code that touches llama.cpp."""
