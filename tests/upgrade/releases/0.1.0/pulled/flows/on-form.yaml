trigger:
  type: form
  config:
    title: Quote
    fields:
      - name: amount
        type: number
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/form
      body: '{{ $.trigger }}'
    next: {}
name: on-form
