name: Every key
description: A preset that uses each part of the format.
grammar: |
  {"type": "array", "items": {"type": "boolean"}}
lazy: true
triggers:
- '['
dialect: json
schema_options:
  compact: true
mode: raw
system: Be brief.
prompt: "One \ntwo "
prefill: '['
accept_prompt: true
sampling:
  temperature: 0.25
  stop:
  - "\n\n"
examples:
  accept:
  - '[true]'
  reject:
  - 'no'
