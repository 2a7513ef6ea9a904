settings:
  max_concurrent: -3
steps:
  count:
    type: state
    config:
      action: increment
      key: 'runs '
    next: child
  child:
    type: subflow
    config:
      flow: lookup
      input:
        order: 7
    policy:
      timeout_ms: 0
      attempts: 2
    next: report
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      headers:
        Authorization: Bearer typed-in
      body: '{{ $.count.value }}'
    next: {}
name: send-careless
trigger:
  type: manual
  next: count
