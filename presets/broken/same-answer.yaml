name: "Broken: always the same answer"
description: A classifier that says "negative" to everything, since the model wants to write a sentence.
grammar: |
  root ::= "positive" | "negative"
prompt: Is this review positive or negative? A wonderful film with a brilliant cast.
sampling: {temperature: 0}
examples: {accept: [positive], reject: [great]}
