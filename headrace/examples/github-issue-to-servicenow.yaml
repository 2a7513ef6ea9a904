name: GitHub issue to ServiceNow and Slack
description: >-
  Opens an incident for each new GitHub issue and says so in Slack. It needs a ServiceNow
  Connection named servicenow, a Bot named slack, and GitHub's webhook secret.
variables:
  channel: "#support"
settings:
  run_type: {mode: ordered, key: "{{ $.trigger.issue.id }}"}

trigger:
  type: webhook
  config:
    scheme: github
    when: >-
      $.request.headers.x-github-event == 'issues'
      and ($.trigger.action == 'opened' or $.trigger.action == 'reopened')
  next: find

steps:
  find:
    type: integration
    title: Look for its incident
    config:
      action: servicenow.query
      connection: servicenow
      inputs:
        table: incident
        where: [{field: correlation_id, value: "github-{{ $.trigger.issue.id }}"}]
        fields: [number]
        first: 1
    policy: {attempts: 3}
    next: is_new

  is_new:
    type: condition
    title: Is it new?
    config: {test: "{{ $.find.count == 0 }}"}
    next: {then: create, else: comment}

  create:
    type: integration
    title: Open an incident
    config:
      action: servicenow.create
      connection: servicenow
      inputs:
        table: incident
        fields:
          short_description: "{{ truncate($.trigger.issue.title, 160) }}"
          description: "{{ $.trigger.issue.html_url }}\n\n{{ $.trigger.issue.body ?? '' }}"
          correlation_id: "github-{{ $.trigger.issue.id }}"
    policy: {attempts: 3}
    next: tell

  comment:
    type: integration
    title: Add a work note
    config:
      action: servicenow.comment
      connection: servicenow
      inputs:
        table: incident
        sys_id: "{{ $.find.records[0].sys_id }}"
        text: "The issue was {{ $.trigger.action }} on GitHub."
        internal: true
    policy: {attempts: 3}
    next: tell

  tell:
    type: send_channel_message
    title: Tell the team
    config:
      bot: slack
      channel: "{{ $.vars.channel }}"
      text: >-
        {{ $.create.record.number ?? $.find.records[0].number }} {{ $.trigger.action }}:
        {{ $.trigger.issue.title }} {{ $.trigger.issue.html_url }}
    policy: {attempts: 3}
