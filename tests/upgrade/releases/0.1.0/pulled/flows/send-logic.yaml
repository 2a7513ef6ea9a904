variables:
  rate: 1.2
steps:
  valid:
    type: validate
    config:
      value: '{{ $.trigger }}'
      schema:
        type: object
        required: [name]
    next: large
  large:
    type: condition
    config:
      test: '{{ $.trigger.amount > 10 }}'
    next:
      then: kind
  kind:
    type: switch
    config:
      value: '{{ $.trigger.amount }}'
      cases:
        none: 0
    next:
      default: both
  both:
    type: parallel
    next: [gross, names]
  gross:
    type: eval
    config:
      expression: '{{ $.trigger.amount * $.vars.rate }}'
    next: joined
  names:
    type: map
    config:
      over: '{{ $.trigger.lines }}'
      value: '{{ upper($.names.item.item) }}'
    next: joined
  joined:
    type: join
    next: each
  each:
    type: loop
    config:
      over: '{{ $.trigger.lines }}'
      collect: '{{ $.keep }}'
    next:
      each: keep
      done: total
  keep:
    type: set_variable
    config:
      values:
        last: '{{ $.each.item.item }}'
    next: {}
  total:
    type: function
    config:
      inputs:
        lines: '{{ $.trigger.lines }}'
      code: sum(line["count"] for line in lines)
    next: who
  who:
    type: rules
    config:
      inputs:
        amount: '{{ $.trigger.amount }}'
      rows:
        - when:
            amount:
              '>=': 10
          then: manager
        - when: {}
          then: anyone
    next: child
  child:
    type: subflow
    config:
      flow: lookup
      input:
        order: 7
    next: count
  count:
    type: state
    config:
      action: increment
      key: runs
    next: cursor
  cursor:
    type: state
    config:
      key: cursor
      shared: true
    next: failing
  failing:
    type: fail
    next:
      error: report
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      body: '{{ [$.joined.gross, $.names, $.each.results, $.vars.last, $.total, $.who, $.child.output, $.count.value, $.cursor.value, $.failing.error.code] }}'
    next: stop
  stop:
    type: terminate
    next: {}
name: send-logic
trigger:
  type: manual
  next: valid
