steps:
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/resend/before
      body: {}
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/resend/lost
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/resend/after
      body: '{{ $.pay.body.id }}'
name: resend
trigger:
  type: manual
  next: before
