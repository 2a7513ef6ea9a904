name: GitHub events
description: >-
  Posts commits, issues, pull requests and releases to a chat. Replace the address in its variable
  chat_url, and give it GitHub's webhook secret.
variables:
  chat_url: https://chat.example.com/hooks/engineering

trigger:
  type: webhook
  config: {scheme: github}
  next: event

steps:
  event:
    type: switch
    title: Which event?
    config:
      value: "{{ $.request.headers.x-github-event ?? 'ping' }}"
      cases:
        push: push
        discussion: [issues, issue_comment, pull_request]
        release: release
    next: {push: commits, discussion: topic, release: released, default: other}

  commits:
    type: map
    title: A line for each commit
    config:
      over: "{{ $.trigger.commits }}"
      value: "{{ $.commits.item.author.name }} pushed: {{ $.commits.item.message }}"
    next: lines

  topic:
    type: map
    title: The issue or pull request
    config:
      value:
        - "{{ $.trigger.issue.title ?? $.trigger.pull_request.title }}: {{ $.trigger.action }}"
    next: lines

  released:
    type: map
    title: The release
    config:
      value: ["Release {{ $.trigger.release.tag_name }}: {{ $.trigger.action }}"]
    next: lines

  other:
    type: map
    title: Any other event
    config:
      value: ["Event: {{ $.request.headers.x-github-event ?? 'ping' }}"]
    next: lines

  lines:
    type: loop
    title: For each line
    config:
      over: "{{ $.commits ?? $.topic ?? $.released ?? $.other ?? [] }}"
      limit: 5000
    next: {each: post, done: answer}

  post:
    type: http_request
    title: Post it
    config:
      method: POST
      url: "{{ $.vars.chat_url }}"
      body: {text: "[{{ $.trigger.repository.full_name ?? 'GitHub' }}] {{ $.lines.item }}"}
    policy: {attempts: 3}

  answer:
    type: respond
    config:
      body: {posted: "{{ $.lines.count }}"}
