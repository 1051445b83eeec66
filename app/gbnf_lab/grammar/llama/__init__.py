"""What llama.cpp's parser refuses, and why."""
