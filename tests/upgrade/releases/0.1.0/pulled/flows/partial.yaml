settings:
  remove_failed_payloads: true
steps:
  each:
    type: loop
    config:
      over: [first, refused, last]
    next:
      each: before
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/partial/{{ $.each.index }}/before
      body: {}
  pay:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/partial/{{ $.each.item }}
      body: {}
name: partial
trigger:
  type: manual
  next: each
