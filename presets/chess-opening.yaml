name: Chess opening
description: The prompt is accepted into the grammar, so the model continues a half-written game.
grammar_file: ../grammars/chess.gbnf
mode: raw
system: |-
  [Event "World Championship"]
  [White "Kasparov"]
  [Black "Karpov"]
prompt: 1. e4 e5 2. Nf3 Nc6 3.
accept_prompt: true
sampling: {temperature: 0}
examples:
  accept: [1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 4.]
  reject: [1. e4 e9, 1. e4 e5]
