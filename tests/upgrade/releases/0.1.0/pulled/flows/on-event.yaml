trigger:
  type: event
  config:
    name: order.paid
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/event
      body: '{{ $.trigger }}'
    next: {}
name: on-event
