name: Expense approval
description: >-
  Asks a manager, reminds them, escalates, and pays what is approved. Replace the email addresses in
  its variables, and the API's address in the step Pay.
labels: [finance]
variables:
  limit: 50
  manager: manager@example.com
  director: director@example.com
trigger:
  type: manual
  config:
    inputs:
      - {name: email, type: email, label: Your email, required: true}
      - {name: amount, type: number, label: Amount in EUR, required: true, min: 0.01}
      - {name: purpose, type: textarea, required: true, max: 1000}
  next: large
steps:
  large:
    type: condition
    title: Over the limit?
    config: {test: "{{ $.trigger.amount > $.vars.limit }}"}
    next: {then: ask, else: pay}
  ask:
    type: form
    title: Ask the manager
    config:
      title: "Approve an expense of {{ $.trigger.amount }} EUR?"
      description: |
        **{{ $.trigger.email }}** asks to be repaid for:

        > {{ $.trigger.purpose }}
      to: ["{{ $.vars.manager }}"]
      fields:
        - {name: cost_centre, type: select, options: [Sales, Engineering, Operations], required: true}
        - {name: note, type: textarea, help: The person who asked will read this.}
      buttons: [approve, {name: reject, optional_fields: true}]
      remind:
        - {after: 1d}
        - {after: 3d, to: ["{{ $.vars.director }}"]}
      timeout: 5d
    next: {approve: pay, reject: refused, timeout: unanswered}
  pay:
    type: http_request
    title: Pay
    config:
      method: POST
      url: https://payments.example.com/payouts
      body:
        to: "{{ $.trigger.email }}"
        amount: "{{ $.trigger.amount }}"
        cost_centre: "{{ $.ask.values.cost_centre ?? null }}"
    policy: {attempts: 3}
    next: paid
  paid:
    type: send_email
    title: Say it is paid
    config:
      to: ["{{ $.trigger.email }}"]
      subject: Your expense is paid
      markdown: "**{{ $.trigger.amount }} EUR** is on its way to you. {{ $.ask.values.note ?? '' }}"
  refused:
    type: send_email
    title: Say it is refused
    config:
      to: ["{{ $.trigger.email }}"]
      reply_to: ["{{ $.ask.submitted_by }}"]
      subject: Your expense was not approved
      markdown: "{{ $.ask.values.note ?? 'No reason was given.' }}"
    next: rejected
  rejected:
    type: terminate
    title: End as refused
    config: {status: business_issue, message: The expense was not approved.}
  unanswered:
    type: notify
    title: Raise a warning
    config:
      message: "Nobody answered the expense of {{ $.trigger.email }} in five days."
      level: warning
