trigger:
  type: manual
  config:
    inputs:
      - name: order
        type: number
  next: answer
steps:
  answer:
    type: respond
    config:
      body:
        order: '{{ $.trigger.order }}'
        state: paid
    next: {}
name: lookup
