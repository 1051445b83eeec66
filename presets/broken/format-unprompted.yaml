name: "Broken: format unprompted"
description: The prompt never asks for the format, so the model sets out to write a sentence.
grammar: |
  root ::= "{\"city\": \"" [A-Za-z ]{1,20} "\"}"
prompt: What is the capital of France?
sampling: {temperature: 0}
examples: {accept: ['{"city": "Paris"}'], reject: [Paris]}
