steps:
  before:
    next: ask
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/form/before
      body: {}
  ask:
    type: form
    config:
      title: Go ahead?
      to:
        - manager@example.com
      fields:
        - name: note
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/form/after
      body: '{{ $.ask.values }}'
name: form
trigger:
  type: manual
  next: before
