- id: gbnf-check
  name: Check GBNF grammars
  description: Fails where llama.cpp would refuse a grammar.
  entry: gbnf-lab check
  language: python
  files: (?i)\.gbnf$
- id: gbnf-format
  name: Format GBNF grammars
  description: Lays grammars out evenly, without changing what they match.
  entry: gbnf-lab format
  language: python
  files: (?i)\.gbnf$
