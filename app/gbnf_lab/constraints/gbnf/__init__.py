"""The GBNF matcher: masks, examples, prompt acceptance and explanations all run on it."""
