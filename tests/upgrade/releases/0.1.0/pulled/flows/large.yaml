steps:
  made:
    type: map
    config:
      value:
        copy: '{{ $.trigger.text }}!'
    next: before
  before:
    next: pay
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/large/before
      body: '{{ $.made }}'
  pay:
    next: after
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/large/refused
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/large/after
      body: '{{ [length($.made.copy), slice($.made.copy, -9), length($.trigger.text)] }}'
name: large
trigger:
  type: manual
  next: made
