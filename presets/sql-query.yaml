name: SQL query
description: A SELECT that can only name real columns. The prefill starts the reply.
grammar_file: ../grammars/select.gbnf
prompt: The table people has the columns name, age and city. Write one line of SQL for the name of everyone older than 30.
prefill: SELECT
sampling: {temperature: 0}
examples:
  accept: ["SELECT name, age FROM people WHERE city = 'Oslo' ORDER BY age DESC;"]
  reject: ["SELECT salary FROM people;", "DROP TABLE people;"]
