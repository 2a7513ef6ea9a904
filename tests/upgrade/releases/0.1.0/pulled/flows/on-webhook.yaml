trigger:
  type: webhook
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/webhook
      body: '{{ $.trigger }}'
    next: emit
  emit:
    type: emit_event
    config:
      name: order.paid
      payload:
        id: 7
    next: answer
  answer:
    type: respond
    config:
      body:
        from: parent
    next: {}
name: on-webhook
