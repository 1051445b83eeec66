name: "Broken: prompt rejected"
description: Prompt acceptance is on, but the grammar only describes the answer.
grammar: |
  root ::= " " ("happy" | "sad" | "angry")
mode: raw
prompt: Charlie slammed the door. Charlie is
accept_prompt: true
sampling: {temperature: 0}
examples: {accept: [" angry"], reject: [" calm"]}
