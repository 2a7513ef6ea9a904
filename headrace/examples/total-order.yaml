name: Total an order
description: Goes through an order's lines, prices each one, and adds tax to the exact sum.
labels: [orders]
variables:
  tax_rate: 0.2
  sample_lines:
    - {product: Tea, price: 4.10, quantity: 3}
    - {product: Cup, price: 7.25, quantity: 2}
trigger:
  type: manual
  next: lines
steps:
  lines:
    type: loop
    title: For each line
    config:
      over: "{{ $.trigger.lines ?? $.vars.sample_lines }}"
      collect: "{{ $.price }}"
    next: {each: price, done: net}
  price:
    type: eval
    title: Price the line
    config: {expression: "{{ $.lines.item.price * $.lines.item.quantity }}"}
  net:
    type: eval
    title: Add them up
    config: {expression: "{{ sum($.lines.results) }}"}
    next: answer
  answer:
    type: respond
    title: Give the total
    config:
      body:
        net: "{{ $.net }}"
        total: "{{ round($.net * (1 + $.vars.tax_rate), 2) }}"
