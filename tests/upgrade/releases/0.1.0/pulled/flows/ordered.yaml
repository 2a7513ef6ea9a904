settings:
  run_type:
    mode: ordered
    key: $.trigger.key
steps:
  pause:
    type: delay
    config:
      duration: '{{ $.trigger.wait }}'
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/ordered/{{ $.trigger.wait }}
      body: {}
name: ordered
trigger:
  type: manual
  next: pause
