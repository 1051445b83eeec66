name: "Broken: repetition loop"
description: A list with no bound, and a model with no reason to close it.
grammar: |
  root ::= "[" number (", " number)* "]"
  number ::= [0-9]
mode: raw
prompt: "zeros = "
prefill: "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0"
sampling: {temperature: 0, max_tokens: 64}
examples: {accept: ["[0, 1]"], reject: ["[]"]}
