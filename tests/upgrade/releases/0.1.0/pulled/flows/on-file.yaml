trigger:
  type: file
  config:
    store: files
    pattern: incoming/*
    settle: 100ms
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/file
      body: '{{ $.trigger.path }}'
    next: {}
name: on-file
