steps:
  get:
    type: http_request
    config:
      url: http://127.0.0.1:24810/get/{{ $.trigger.name }}
      query:
        a: [1, 2]
        b: null
    next: json
  json:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/json
      headers:
        Authorization: 'Bearer SECRET::payments_key::'
      body:
        trigger: '{{ $.trigger }}'
        limit: '{{ $.vars.limit }}'
        status: '{{ $.get.status_code }}'
      save:
        charge: $.body.id
    next: form
  form:
    type: http_request
    config:
      method: PUT
      url: http://127.0.0.1:24810/form
      body_type: form
      body:
        a: '{{ $.vars.charge }} &'
        b: [1, true]
    next: multipart
  multipart:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/multipart
      body_type: multipart
      body:
        a: 1
    next: text
  text:
    type: http_request
    config:
      method: PATCH
      url: http://127.0.0.1:24810/text
      body_type: text
      body: Dear {{ $.trigger.name }}
    next: pages
  pages:
    type: http_request
    config:
      url: http://127.0.0.1:24810/pages
      paginate:
        type: page
    next: offsets
  offsets:
    type: http_request
    config:
      url: http://127.0.0.1:24810/pages
      paginate:
        type: offset
    next: bearer
  bearer:
    type: http_request
    config:
      connection: bearer
      method: DELETE
      url: /bearer
    next: basic
  basic:
    type: http_request
    config:
      connection: basic
      url: /basic
    next: header
  header:
    type: http_request
    config:
      connection: header
      url: /header
    next: query
  query:
    type: http_request
    config:
      connection: query
      url: /query
    next: body
  body:
    type: http_request
    config:
      connection: body
      method: POST
      url: /body
      body:
        rows: '{{ $.pages.body }}'
    next: {}
name: send-http
trigger:
  type: manual
  next: get
