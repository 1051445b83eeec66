name: "Broken: sampler order"
description: Top-k runs before the grammar, and leaves it nothing to choose from.
grammar: |
  root ::= [0-9]{1,3}
prompt: How many legs does a spider have?
sampling: {top_k: 2, grammar_last: true}
examples: {accept: ["8"], reject: [eight]}
