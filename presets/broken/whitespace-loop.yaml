name: "Broken: whitespace loop"
description: Unbounded whitespace lets the model put off for ever what it does not want to write.
grammar: |
  root ::= "{" ws "\"zx81\": " [0-9] "}"
  ws   ::= [ \n]*
mode: raw
prompt: "int main() "
sampling: {temperature: 0, max_tokens: 48}
examples: {accept: ['{ "zx81": 1}'], reject: ["{}"]}
