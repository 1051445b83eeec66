name: Extract an event
description: Extraction with a JSON Schema, converted to GBNF as you edit it.
grammar_file: ../grammars/event.json
prompt: |-
  Maria Rossi gave a concert in Lisbon on 2024-05-17.

  Reply with only JSON in this format:
  {"person": "...", "city": "...", "date": "..."}
sampling: {temperature: 0}
examples:
  accept: ['{"person": "Maria", "city": "Lisbon", "date": "2024-05-17"}']
  reject: ['{"person": "Maria", "city": "Lisbon", "date": "2024-13-01"}']
