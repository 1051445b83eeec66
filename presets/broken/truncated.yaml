name: "Broken: truncated"
description: A stop string that the grammar itself needs cuts the reply short.
grammar: |
  root ::= " " [A-Z] [a-z]{2,10} ", " [A-Z] [a-z]{2,10} "."
mode: raw
prompt: The Eiffel Tower is in
sampling: {temperature: 0, stop: [","]}
examples: {accept: [" Paris, France."], reject: [" Paris"]}
