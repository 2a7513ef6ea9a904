trigger:
  type: manual
  config:
    inputs:
      - name: order
        type: number
  next: before
steps:
  before:
    next: pause
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/slow-tool/before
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
      url: http://127.0.0.1:24810/runs/slow-tool/after
      body: {}
name: slow-tool
