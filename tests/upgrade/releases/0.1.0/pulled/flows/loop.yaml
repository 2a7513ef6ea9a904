steps:
  each:
    type: loop
    config:
      over: [0, 3600, 0]
      collect: '{{ $.first.body.id }}'
    next:
      each: first
      done: after
  first:
    next: pause
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/loop/{{ $.each.index }}/first
      body: {}
  pause:
    type: delay
    config:
      duration: '{{ $.each.item }}'
    next: second
  second:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/loop/{{ $.each.index }}/second
      body: {}
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/loop/after
      body: '{{ $.each.results }}'
name: loop
trigger:
  type: manual
  next: each
