name: "Broken: leading space"
description: The model knows the answer, but its word starts with a space that the grammar lacks.
grammar: |
  root ::= "Paris" | "Athens"
mode: raw
prompt: The capital of Greece is
sampling: {temperature: 0}
examples: {accept: [Paris, Athens], reject: [Berlin]}
