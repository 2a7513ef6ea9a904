name: Start a job, then wait
description: >-
  Asks a service for an export, and parks until the service calls back. Replace the service's
  address in its first step.
trigger:
  type: manual
  config:
    inputs:
      - {name: report, type: text, required: true}
  next: start
steps:
  start:
    type: http_request
    title: Start the export
    note: The service is to POST its status, and a url or a reason, to callback_url.
    config:
      method: POST
      url: https://exports.example.com/jobs
      body:
        report: "{{ $.trigger.report }}"
        callback_url: "{{ callback_url('export') }}"
    policy: {attempts: 3}
    next: finished
  finished:
    type: wait
    title: Wait for its call
    config: {key: export, timeout: 2h}
    next: {done: worked, timeout: silent}
  worked:
    type: condition
    title: Did it work?
    config: {test: "{{ $.finished.body.status == 'done' }}"}
    next: {then: answer, else: failed}
  answer:
    type: respond
    title: Give the file's address
    config:
      body: {job: "{{ $.start.body.id }}", url: "{{ $.finished.body.url }}"}
  failed:
    type: fail
    title: The export failed
    config:
      code: export_failed
      message: "Job {{ $.start.body.id }} failed: {{ $.finished.body.reason ?? 'no reason given' }}"
  silent:
    type: fail
    title: No call came
    config:
      code: export_silent
      message: "Job {{ $.start.body.id }} did not call back in time."
