name: Nightly customer sync
description: >-
  Copies every page of an API into the Fact Base crm, sets bad rows aside, and mails a summary. It
  needs your API's address in its first step, and your email address in its last.
trigger:
  type: schedule
  config: {cron: "0 2 * * *", timezone: UTC}
  next: fetch
steps:
  fetch:
    type: http_request
    title: Fetch every page
    note: Put your API's address here, and its credentials in a Connection.
    config:
      url: https://crm.example.com/customers
      paginate: {type: link}
    policy: {attempts: 3}
    next: store
  store:
    type: upsert_rows
    title: Store the customers
    config:
      fact_base: crm
      table: customers
      key: [id]
      rows: "{{ $.fetch.body }}"
      extra_columns: ignore
      create: {id: bigint, name: text, balance: numeric, joined: date}
    next: set_aside
  set_aside:
    type: upsert_rows
    title: Set bad rows aside
    config:
      fact_base: crm
      table: rejected_customers
      key: [night, number]
      rows: "{{ map($.store.rejected, merge(@, {night: $.run.queued_at})) }}"
      create: {night: timestamptz, number: bigint, cause: text, row: jsonb}
    next: count
  count:
    type: run_query
    title: Count them
    config:
      fact_base: crm
      sql: SELECT count(*) AS customers FROM customers
    next: summary
  summary:
    type: send_email
    title: Mail a summary
    config:
      to: [data-team@example.com]
      subject: "Customer sync: {{ $.store.written }} written, {{ length($.store.rejected) }} set aside"
      markdown: |
        The Fact Base now holds {{ $.count.rows[0].customers }} customers.
        Rows that it refused are in the table `rejected_customers`.

        {{ table(map($.store.rejected[:20], pick(@, 'number', 'cause'))) }}
