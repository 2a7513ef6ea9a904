name: Order total
description: >-
  Adds up the prices of an order's lines, exactly, and says whether shipping is free. Run it with
  {"lines": [{"price": 19.99}, {"price": 35}]}.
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
