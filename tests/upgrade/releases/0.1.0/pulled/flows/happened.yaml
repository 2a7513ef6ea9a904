steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/happened/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/happened/lost
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/happened/after
      body: '{{ $.pay.body.id }}'
name: happened
trigger:
  type: manual
  next: before
