steps:
  add:
    type: provision_identity
    config:
      identity: staff
      email: member@example.com
      tags: [gold]
    next: list
  list:
    type: list_members
    config:
      identity: staff
    next: report
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      body: '{{ [$.add.created, $.list.count] }}'
    next:
      done: never
  never:
    type: condition
    config:
      test: false
    next:
      then: verify
  verify:
    type: verify_domain
    config:
      identity: staff
      domain: example.com
    next: {}
name: send-identities
trigger:
  type: manual
  next: add
