steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/crashed/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/crashed/hanging
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/crashed/after
      body: {}
name: crashed
trigger:
  type: manual
  next: before
