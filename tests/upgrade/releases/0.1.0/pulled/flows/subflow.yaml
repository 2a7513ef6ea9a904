steps:
  before:
    next: child
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/subflow/before
      body: {}
  child:
    type: subflow
    config:
      flow: slow-child
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/subflow/after
      body: '{{ $.child.output }}'
name: subflow
trigger:
  type: manual
  next: before
