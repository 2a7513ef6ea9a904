steps:
  once:
    type: dedupe
    config:
      key: '{{ $.trigger.name }}'
    next: first
  first:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/first
    next: {}
name: send-once
trigger:
  type: manual
  next: once
