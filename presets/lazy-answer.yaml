name: Lazy answer
description: The model writes freely until it says "Answer:", and only then does the grammar start.
grammar: |
  root ::= "Answer: " [0-9]{1,3} "\n"
triggers: ["Answer:"]
mode: raw
prompt: |-
  Question: How many legs does a dog have?
  Note: A dog walks on four legs. Answer: 4
  Question: How many days are in a week?
  Note:
sampling: {temperature: 0, max_tokens: 60}
examples:
  accept: ["Answer: 7\n"]
  reject: ["Answer: seven\n"]
