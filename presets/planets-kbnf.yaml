name: Planets, in KBNF
description: A KBNF grammar on kbnf, which ends the reply as soon as the grammar is complete.
dialect: kbnf
grammar: |
  start  ::= " " planet ", " planet ", " planet ",";
  planet ::= "Mercury" | "Venus" | "Earth" | "Mars" | "Jupiter";
mode: raw
prompt: "The planets, in order from the Sun, are:"
sampling: {temperature: 0}
examples:
  accept: [" Mercury, Venus, Earth,"]
  reject: [" Mercury, Pluto, Earth,"]
