steps:
  create:
    type: integration
    config:
      action: servicenow.create
      connection: servicenow
      inputs:
        table: incident
        fields:
          short_description: Late
    next: update
  update:
    type: integration
    config:
      action: servicenow.update
      connection: servicenow
      inputs:
        table: incident
        sys_id: a1
        fields:
          short_description: Late
    next: get
  get:
    type: integration
    config:
      action: servicenow.get
      connection: servicenow
      inputs:
        table: incident
        sys_id: a1
    next: read
  read:
    type: integration
    config:
      action: sheets.read_rows
      connection: bearer
      inputs:
        spreadsheet: s1
        sheet: Orders
    next: append
  append:
    type: integration
    config:
      action: sheets.append_rows
      connection: bearer
      inputs:
        spreadsheet: s1
        sheet: Orders
        rows:
          - id: 2
            total: =1+1
    next: imported
  imported:
    type: integration
    config:
      action: shop.PUT /orders/{id}
      connection: bearer
      inputs:
        id: 7
        tags: [a, b]
        item: tea
    next: {}
name: send-integrations
trigger:
  type: manual
  next: create
