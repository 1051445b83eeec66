name: Date, as a regex
description: A regular expression, converted to GBNF as you edit it.
dialect: regex
grammar: ' \d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])'
mode: raw
prompt: |-
  24/12/1999 is 1999-12-24
  05/03/2021 is 2021-03-05
  20/07/1969 is
sampling: {temperature: 0}
examples:
  accept: [" 1969-07-20"]
  reject: [" 1969-13-20"]
