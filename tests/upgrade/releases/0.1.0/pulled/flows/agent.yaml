steps:
  agent:
    type: run_agent
    config:
      agent: patient
      input: Wait for order 7.
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/agent/after
      body: '{{ $.agent.text }}'
name: agent
trigger:
  type: manual
  next: agent
