steps:
  markdown:
    type: send_email
    config:
      to:
        - customer@example.com
      cc:
        - copy@example.com
      bcc:
        - blind@example.com
      subject: For {{ $.trigger.name }}
      markdown: Thank you, **{{ $.trigger.name }}**.
    next: html
  html:
    type: send_email
    config:
      connection: mail
      to:
        - customer@example.com
      reply_to:
        - help@example.com
      subject: Receipt
      html: <p>{{ $.trigger.name }}</p>
    next: slack
  slack:
    type: send_channel_message
    config:
      bot: slack
      text: '*New* {{ $.trigger.name }}'
    next: telegram
  telegram:
    type: send_channel_message
    config:
      bot: telegram
      text: '*New* {{ $.trigger.name }}'
    next: teams
  teams:
    type: send_channel_message
    config:
      bot: teams
      text: '*New* {{ $.trigger.name }}'
    next: discord
  discord:
    type: send_channel_message
    config:
      bot: discord
      text: '*New* {{ $.trigger.name }}'
    next: view
  view:
    type: viewport
    config:
      title: Lines
      content: '{{ table($.trigger.lines) }}'
      to:
        - reader@example.com
    next: notice
  notice:
    type: notify
    config:
      message: Done.
      to: [finance]
    next: {}
name: send-messages
trigger:
  type: manual
  next: markdown
