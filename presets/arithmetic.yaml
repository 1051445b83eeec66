name: Arithmetic
description: A recursive grammar of sums and products.
grammar: |
  root    ::= " " sum "\n"
  sum     ::= product (" " [-+] " " product){0,3}
  product ::= factor (" " [*/] " " factor){0,3}
  factor  ::= [0-9]{1,4} | "(" sum ")"
mode: raw
prompt: |-
  Words: two plus five
  Formula: 2 + 5
  Words: nine times four minus one
  Formula: 9 * 4 - 1
  Words: six times three plus eight
  Formula:
sampling: {temperature: 0}
examples:
  accept: [" (1 + 2) * 30\n"]
  reject: [" (1 + 2\n", " 1 +\n"]
