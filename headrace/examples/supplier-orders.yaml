name: Supplier orders
description: >-
  Reads each CSV file dropped in the File Store supplier, and posts one order for each order number.
  It needs an HTTP Connection named purchasing, with the API's rate limit.
labels: [purchasing]
settings:
  remove_failed_payloads: true
  run_title: "{{ $.trigger.name }}"
trigger:
  type: file
  config: {store: supplier, pattern: "*.csv", move_to: done, error_to: failed}
  next: read
steps:
  read:
    type: read_file
    title: Read the file
    note: Its columns are order, sku, quantity and price.
    config: {file: "{{ $.trigger }}"}
    next: orders
  orders:
    type: loop
    title: For each order
    config:
      over: "{{ entries(group_by($.read.content, trim(@.order))) }}"
      limit: 10000
      concurrency: 4
    next: {each: numbered, done: summary}
  numbered:
    type: validate
    title: It has a number
    config: {value: "{{ $.orders.item.key }}", schema: {minLength: 1}}
    next: lines
  lines:
    type: map
    title: Its lines
    config:
      over: "{{ $.orders.item.value }}"
      value:
        sku: "{{ $.lines.item.sku }}"
        quantity: "{{ number($.lines.item.quantity) }}"
        price: "{{ number($.lines.item.price) }}"
    next: post
  post:
    type: http_request
    title: Post the order
    note: The step waits its turn under the rate limit of the Connection 'purchasing'.
    config:
      connection: purchasing
      method: POST
      url: /orders
      body:
        number: "{{ $.orders.item.key }}"
        lines: "{{ $.lines }}"
        total: "{{ sum($.lines, @.quantity * @.price) }}"
    policy: {attempts: 5}
  summary:
    type: respond
    title: Sum up
    config:
      body:
        posted: "{{ $.orders.count - length($.orders.failed) }}"
        set_aside: "{{ length($.orders.failed) }}"
