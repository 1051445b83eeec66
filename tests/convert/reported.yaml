# Schemas that reproduce faults people reported; source_url is the report.
# accept / reject: whole outputs. expected: what the user should get.
- id: pattern-digit-shorthand
  source_url: https://github.com/ggml-org/llama.cpp/issues/27580
  schema:
    type: string
    pattern: ^B\d{2}$
  accept:
  - '"B07"'
  reject:
  - '"gate"'
  expected: Enforced.
- id: pattern-unanchored
  source_url: https://github.com/ggml-org/llama.cpp/issues/26930
  schema:
    type: string
    pattern: '[0-9]'
  accept:
  - '"bay 4"'
  reject:
  - '"bay"'
  expected: Enforced as a substring match.
- id: max-length-at-limit
  source_url: https://github.com/ggml-org/llama.cpp/issues/27087
  schema:
    type: string
    maxLength: 2000
  accept:
  - '"memo"'
  reject:
  - '7'
  expected: The converted grammar loads in llama.cpp.
- id: nested-refs
  source_url: https://github.com/ollama/ollama/issues/8444
  schema:
    $defs:
      Shirt:
        type: object
        properties:
          size:
            $ref: '#/$defs/Fit'
        required:
        - size
      Fit:
        enum:
        - S
        - M
    type: object
    properties:
      top:
        $ref: '#/$defs/Shirt'
    required:
    - top
  accept:
  - '{"top":{"size":"M"}}'
  reject:
  - '{"top":{"size":"XL"}}'
  - '{"top":{"size":{}}}'
  expected: The inner enum is enforced whatever the order of the definitions.
- id: properties-beside-oneof
  source_url: https://github.com/ggml-org/llama.cpp/issues/7703
  schema:
    type: object
    properties:
      id:
        type: integer
    required:
    - id
    oneOf:
    - type: object
      properties:
        pin:
          type: integer
      required:
      - pin
    - type: object
      properties:
        key:
          type: string
      required:
      - key
  accept:
  - '{"id":1,"pin":9}'
  reject:
  - '{"pin":9}'
  expected: The sibling keywords are merged into each branch.
- id: optional-key-moves-last
  source_url: https://github.com/ggml-org/llama.cpp/pull/8133
  schema:
    type: object
    properties:
      why:
        type: string
      score:
        type: integer
    required:
    - score
  accept:
  - '{"why":"neat","score":4}'
  reject:
  - '{"why":"neat"}'
  expected: Keys keep the order of the schema, optional or not.
- id: bounds-on-number
  source_url: https://github.com/ggml-org/llama.cpp/pull/7797
  schema:
    type: number
    minimum: 0
    maximum: 5
  accept:
  - '2.5'
  reject:
  - '9.5'
  expected: Enforced for decimals too.
- id: description-not-seen
  source_url: https://github.com/ggml-org/llama.cpp/pull/18492
  schema:
    type: object
    properties:
      day:
        type: string
        description: Three-letter weekday in capitals
    required:
    - day
  accept:
  - '{"day":"TUE"}'
  - '{"day":"tomorrow"}'
  reject:
  - '{"day":2}'
  expected: Tell the user that descriptions neither constrain nor reach the model.
