steps:
  only:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/paused/only
      body: {}
name: paused
trigger:
  type: manual
  next: only
