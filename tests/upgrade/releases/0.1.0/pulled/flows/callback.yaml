steps:
  before:
    next: job
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/callback/before
      body: "{{ callback_url('job') }}"
  job:
    type: wait
    config:
      key: job
    next: after
  after:
    next: {}
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/runs/callback/after
      body: '{{ $.job.body }}'
name: callback
trigger:
  type: manual
  next: before
