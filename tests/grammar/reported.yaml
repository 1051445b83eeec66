# Mistakes that people reported. `accept` and `reject` hold once the grammar is fixed.
- id: underscore-in-name
  grammar: |
    root ::= tea_kind
    tea_kind ::= "green" | "black"
  codes: [invalid-name]
  accept: [green]
  reject: [blue]
- id: bar-starts-line
  grammar: |
    root ::= "north"
      | "south"
  codes: [bar-starts-line]
  accept: [north, south]
  reject: [east]
- id: wrong-operator
  grammar: |
    root :== "tick" | "tock"
  codes: [wrong-operator]
  accept: [tick]
  reject: [tack]
- id: single-quotes-and-no-root
  grammar: |
    switch ::= 'on' | 'off'
  codes: [missing-root, wrong-quotes, wrong-quotes]
  accept: ['on', 'off']
  reject: ['''on''']
- id: missing-root
  grammar: |
    start ::= [1-6]
  codes: [missing-root]
  accept: ['4']
  reject: ['7']
- id: schema-given-as-grammar
  grammar: |
    {"type": "boolean"}
  codes: [schema-as-grammar]
- id: path-given-as-grammar
  grammar: |
    ./rules/colours.gbnf
  codes: [path-as-grammar]
- id: escaped-hyphen
  grammar: |
    root ::= [a-c\-]+
  codes: [escaped-hyphen]
- id: left-recursion-direct
  grammar: |
    root ::= root "/" seg | seg
    seg ::= [a-z]+
  codes: [left-recursion]
  accept: [usr, usr/bin]
  reject: [/usr]
- id: star-of-star
  grammar: |
    root ::= filler "end"
    filler ::= (dots | ",")*
    dots ::= "."*
  codes: [empty-repeat]
  accept: [end, '..,.end']
  reject: [..]
- id: negated-word
  grammar: |
    root ::= [^"no"]+
  codes: [negated-word]
  accept: [one, moon, sky]
  reject: ['no', snow]
- id: free-text-swallows-marker
  grammar: |
    root ::= .* "VERDICT=" [01]
  codes: [swallowed-marker]
  accept:
  - "fine\nVERDICT=1"
  reject: [fine, VERDICT=1 or VERDICT=0]
- id: double-escaped-range
  grammar: |
    root ::= [\\x61-\\x7a]+
  codes: [double-escape]
  accept: [abc]
  reject: [A1]
- id: raw-newline-in-json-string
  grammar: |
    root ::= "\"" [^"\\]* "\""
  codes: [raw-control-characters]
  accept: ['"two words"']
  reject:
  - "\"two\nlines\""
- id: large-maximum-becomes-unbounded
  grammar: |
    root ::= "z"{1,2500}
  codes: [dropped-maximum]
- id: trailing-whitespace-loop
  grammar: |
    root ::= "[" [0-9] "]" [ \n]*
  codes: [trailing-whitespace]
  accept: ['[3]']
  reject:
  - "[3]\n\n\n\n"
- id: character-split-across-tokens
  grammar: |
    root ::= [🐀-🐿]{2}
  codes: []
- id: chained-optionals
  grammar: |
    root ::= d? d? d? d? d? d? d? d? "%"
    d ::= [0-9]
  codes: [chained-optionals]
  accept: ['%', 1234%]
  reject: [123456789%]
- id: wide-class-large-vocabulary
  grammar: |
    root ::= [^\n]{1,200} "\n"
  codes: []
- id: sequence-runs-over-lines
  grammar: |
    root ::= "<" tag
      ">" body
      "."
    tag ::= "b" | "i"
    body ::= [a-z]+
  codes: [rule-runs-over-lines]
  accept: [<b>bold.]
  reject: [<b]
- id: rule-defined-twice
  grammar: |
    root ::= size
    size ::= "small"
    size ::= "large"
  codes: [duplicate-rule]
- id: never-finishes
  grammar: |
    root ::= "la" root
  codes: [never-finishes]
- id: empty-class
  grammar: |
    root ::= "a" []
  codes: [empty-class]
- id: reversed-range
  grammar: |
    root ::= [z-a] | "0"
  codes: [reversed-range]
- id: escaped-slash
  grammar: |
    root ::= [0-9] "\/" [0-9]
  codes: [unknown-escape]
  accept: [3/4]
  reject: [3\/4]
- id: count-without-minimum
  grammar: |
    root ::= "o"{,3} "h"
  codes: [bad-count]
  accept: [h, oooh]
  reject: [ooooh]
- id: nested-counts-over-limit
  grammar: |
    root ::= ([a-z]{1,50} " "){1,50}
  codes: [repeat-limit]
  accept: ['ab cd ']
  reject: [ab]
- id: no-lexer
  grammar: |
    root ::= word "s" end
    word ::= [a-z]+
    end ::= "!" | "(" root ")"
  codes: []
