name: Tool call
description: One of two functions, each with its own arguments.
grammar: |
  root    ::= " " (weather | timer)
  weather ::= "get_weather(city=\"" [A-Z] [A-Za-z ]{1,24} "\")"
  timer   ::= "set_timer(minutes=" [1-9] [0-9]{0,2} ")"
mode: raw
prompt: |-
  User: Wake me in 20 minutes.
  Call: set_timer(minutes=20)
  User: Is it raining in Oslo?
  Call: get_weather(city="Oslo")
  User: How warm is it in Madrid?
  Call:
sampling: {temperature: 0}
examples:
  accept: [' get_weather(city="Oslo")', " set_timer(minutes=5)"]
  reject: [' set_timer(city="Oslo")', " delete_files()"]
