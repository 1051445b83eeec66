name: Contact card
description: A small JSON object. The model wants to chat, and the grammar does not let it.
grammar_file: ../grammars/contact.gbnf
prompt: Describe Ada Lovelace as JSON.
sampling: {temperature: 0.7, seed: 1}
examples:
  accept:
    - '{"name": "Ada", "occupation": "Poet", "country": "UK"}'
  reject:
    - "{\"name\": 'Ada'}"
    - '{"name": "Ada", "occupation": "Poet"'
