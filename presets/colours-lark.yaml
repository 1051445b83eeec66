name: Colours, in Lark
description: A Lark grammar on llguidance.
dialect: lark
grammar: |
  start: " " COLOUR ", " COLOUR ", and " COLOUR "."
  COLOUR: "red" | "green" | "blue" | "yellow"
mode: raw
prompt: The three primary colors of light are
sampling: {temperature: 0}
examples:
  accept: [" red, green, and blue."]
  reject: [" red, pink, and blue."]
