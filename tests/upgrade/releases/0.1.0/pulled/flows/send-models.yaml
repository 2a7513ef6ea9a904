steps:
  openai:
    type: ai_generate
    config:
      connection: openai
      prompt: Greet {{ $.trigger.name }}
    next: anthropic
  anthropic:
    type: ai_generate
    config:
      connection: anthropic
      system: Be brief.
      prompt: Judge
      schema:
        type: object
        properties:
          verdict:
            type: string
    next: agent
  agent:
    type: run_agent
    config:
      agent: support
      input: Where is order 7?
    next: report
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      body: '{{ [$.openai.text, $.anthropic.data, $.agent.text] }}'
    next: {}
name: send-models
trigger:
  type: manual
  next: openai
