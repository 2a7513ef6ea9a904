name: Support
connection: openai
instructions: Help.
flows:
  - flow: lookup
