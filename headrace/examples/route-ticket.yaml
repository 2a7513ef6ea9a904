name: Route a ticket
description: Picks a team and a deadline for each support ticket from its topic.
labels: [support]
trigger:
  type: webhook
  next: topic
steps:
  topic:
    type: switch
    title: Which topic?
    config:
      value: "{{ lower($.trigger.topic ?? '') }}"
      cases:
        money: [invoice, refund]
        outage: [down, slow]
    next: {money: billing, outage: on_call, default: help_desk}
  billing:
    type: set_variable
    title: To billing
    config: {values: {team: billing, hours: 24}}
    next: answer
  on_call:
    type: set_variable
    title: To the on-call team
    config: {values: {team: on-call, hours: 1}}
    next: answer
  help_desk:
    type: set_variable
    title: To the help desk
    config: {values: {team: help desk, hours: 48}}
    next: answer
  answer:
    type: respond
    title: Say where it went
    config:
      body: {team: "{{ $.vars.team }}", answer_within_hours: "{{ $.vars.hours }}"}
