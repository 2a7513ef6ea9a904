settings:
  auto_retry:
    retries: 3
    wait: 1h
steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/auto-retry/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/auto-retry/refused
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/auto-retry/after
      body: {}
name: auto-retry
trigger:
  type: manual
  next: before
