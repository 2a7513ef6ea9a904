steps:
  upsert:
    type: upsert_rows
    config:
      fact_base: shop
      table: orders
      key: [id]
      rows:
        - id: 2
          total: '{{ $.trigger.amount }}'
    next: saved
  saved:
    type: run_query
    config:
      fact_base: shop
      query: orders
    next: own
  own:
    type: run_query
    config:
      connection: warehouse
      sql: SELECT 1
    next:
      error: report
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      body: '{{ [$.upsert.written, $.saved.rows] }}'
    next: {}
name: send-facts
trigger:
  type: manual
  next: upsert
