"""What people send to their engines, and what each engine does with it."""
