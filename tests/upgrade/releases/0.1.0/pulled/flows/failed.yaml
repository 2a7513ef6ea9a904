steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/failed/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/failed/refused
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/failed/after
      body: {}
name: failed
trigger:
  type: manual
  next: before
