steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/retried/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/retried/refused
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/retried/after
      body: {}
name: retried
trigger:
  type: manual
  next: before
