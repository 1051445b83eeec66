name: Think, then answer
description: One free sentence of reasoning, then a verdict that a program can read.
grammar: |
  root    ::= " " thought "\nAnswer: " verdict
  thought ::= [A-Z] [^.\n]{10,120} "."
  verdict ::= "yes" | "no"
mode: raw
prompt: |-
  Question: Can a fish ride a bicycle?
  Thought: Fish have no legs and live in water.
  Answer: no
  Question: Is ice cold?
  Thought: Ice is frozen water, which is cold.
  Answer: yes
  Question: Do cows eat grass?
  Thought: Cows graze in fields of grass.
  Answer: yes
  Question: Is sugar sweet?
  Thought:
sampling: {temperature: 0}
examples:
  accept: [" Sugar is used in sweets.\nAnswer: yes"]
  reject: [" yes"]
