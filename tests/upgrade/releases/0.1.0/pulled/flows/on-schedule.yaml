trigger:
  type: schedule
  config:
    cron: 7 7 * * *
  next: report
steps:
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/triggered/schedule
    next: {}
name: on-schedule
