name: Shopping list
description: A numbered list of exactly three short items.
grammar: |
  root ::= "1. " item "\n2. " item "\n3. " item
  item ::= [A-Z] [a-z]{2,12}
prompt: List three fruits, as a numbered list.
sampling: {temperature: 0}
examples:
  accept: ["1. Apple\n2. Pear\n3. Fig"]
  reject: ["1. Apple\n2. Pear", "- Apple"]
