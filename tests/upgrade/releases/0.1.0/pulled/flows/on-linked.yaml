trigger:
  type: linked
  config:
    parent: on-webhook
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/linked
      body: '{{ $.trigger }}'
    next: {}
name: on-linked
