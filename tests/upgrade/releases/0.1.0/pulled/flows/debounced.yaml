settings:
  run_type:
    mode: debounce
    key: $.trigger.key
    wait: 1h
steps:
  only:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/debounced/only
      body: {}
name: debounced
trigger:
  type: manual
  next: only
