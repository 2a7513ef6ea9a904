steps:
  before:
    next: pause
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/delay/before
      body: {}
  pause:
    type: delay
    config:
      duration: 1h
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/delay/after
      body: '{{ [$.before.body.id, $.vars.limit] }}'
name: delay
trigger:
  type: manual
  next: before
