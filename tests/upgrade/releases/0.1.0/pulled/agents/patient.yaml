name: Patient
connection: openai
flows:
  - flow: slow-tool
