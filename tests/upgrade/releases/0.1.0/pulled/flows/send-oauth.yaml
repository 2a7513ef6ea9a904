steps:
  client:
    type: http_request
    config:
      connection: client
      url: /client
    next: consent
  consent:
    type: http_request
    config:
      connection: consent
      url: /consent
    next: {}
name: send-oauth
trigger:
  type: manual
  next: client
