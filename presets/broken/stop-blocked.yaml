name: "Broken: stop blocked"
description: The model has answered and wants to stop, but the grammar demands more.
grammar: |
  root ::= "Mars" ", " [a-z]{3,8}
prompt: Name one planet. Answer with one word.
prefill: Mars
sampling: {temperature: 0}
examples: {accept: ["Mars, red"], reject: [Venus]}
