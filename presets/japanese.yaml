name: Japanese
description: Kana and kanji only. This model spells them in bytes, a few tokens to a character.
grammar: |
  root ::= " " [ぁ-ゖァ-ー一-鿿]{1,8} "\n"
mode: raw
prompt: |-
  English: Japan
  Japanese: 日本
  English: China
  Japanese: 中国
  English: Chinese person
  Japanese:
sampling: {temperature: 0}
examples:
  accept: [" こんにちは\n", " 日本人\n"]
  reject: [" nihon\n"]
