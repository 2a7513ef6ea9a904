name: Order total
trigger: {type: manual, next: total}
steps:
  total:
    type: eval
    config: {expression: "{{ sum($.trigger.lines[*].price) }}"}
    next: answer
  answer:
    type: respond
    config:
      body: {total: "{{ $.total }}", free_shipping: "{{ $.total >= 50 }}"}
