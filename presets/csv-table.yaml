name: CSV table
description: The prompt's rows are accepted into the grammar, and the model adds the last.
grammar: |
  root ::= "country,capital\n" row{4}
  row  ::= cell "," cell "\n"
  cell ::= [A-Z] [A-Za-z ]{1,20}
mode: raw
prompt: |
  country,capital
  France,Paris
  Japan,Tokyo
  Peru,Lima
accept_prompt: true
sampling: {temperature: 0}
examples:
  accept: ["country,capital\nPeru,Lima\nItaly,Rome\nSpain,Madrid\nKenya,Nairobi\n"]
  reject: ["country,capital\nPeru;Lima\n"]
