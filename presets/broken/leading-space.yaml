name: "Broken: leading space"
description: The model knows the answer, but its word starts with a space that the grammar lacks.
grammar: |
  root ::= "Paris" | "Rome"
mode: raw
prompt: The capital of France is
sampling: {temperature: 0}
examples: {accept: [Paris], reject: [Berlin]}
