name: Check a refund
description: Answers a webhook at once. Small refunds are approved, and large ones are flagged.
labels: [finance]
variables: {limit: 100}
trigger:
  type: webhook
  next: refund
steps:
  refund:
    type: map
    title: Read the request
    config:
      value:
        customer: "{{ $.trigger.customer ?? 'a guest' }}"
        amount: "{{ $.trigger.amount ?? 0 }}"
    next: large
  large:
    type: condition
    title: Over the limit?
    config: {test: "{{ $.refund.amount > $.vars.limit }}"}
    next: {then: hold, else: approve}
  approve:
    type: respond
    title: Approve
    config:
      body: {approved: true, amount: "{{ $.refund.amount }}"}
  hold:
    type: respond
    title: Hold for review
    config:
      status: 202
      body: {approved: false}
    next: flag
  flag:
    type: terminate
    title: Flag the run
    config:
      status: business_issue
      message: "A refund of {{ $.refund.amount }} to {{ $.refund.customer }} needs a review."
