steps:
  before:
    next: pause
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/slow-child/before
      body: {}
  pause:
    type: delay
    config:
      duration: 1h
    next: after
  after:
    next: answer
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/slow-child/after
      body: {}
  answer:
    type: respond
    config:
      body: done
    next: {}
name: slow-child
trigger:
  type: manual
  next: before
