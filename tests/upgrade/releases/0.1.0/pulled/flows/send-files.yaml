steps:
  read:
    type: read_file
    config:
      store: files
      path: prices.csv
    next: write
  write:
    type: write_file
    config:
      store: files
      path: out/lines.csv
      content: '{{ $.trigger.lines }}'
    next: copy
  copy:
    type: copy_file
    config:
      file: '{{ $.write }}'
      to_path: out/copy.csv
    next: fetch
  fetch:
    type: fetch_to_store
    config:
      url: http://127.0.0.1:24810/download
      store: files
      path: out/download.json
    next: list
  list:
    type: list_files
    config:
      store: files
      pattern: out/*
    next: post
  post:
    type: send_file
    config:
      file: '{{ $.copy }}'
      url: http://127.0.0.1:24810/upload
    next: sftp
  sftp:
    type: send_file
    config:
      file: '{{ $.copy }}'
      connection: partner
    next: s3
  s3:
    type: copy_file
    config:
      file: '{{ $.copy }}'
      to_store: cloud
      to_path: lines.csv
      overwrite: true
    next: mail
  mail:
    type: send_email
    config:
      to:
        - customer@example.com
      subject: Lines
      text: Attached.
      attachments:
        - '{{ $.copy }}'
    next: each
  each:
    type: loop
    config:
      over: '{{ $.list.files }}'
      collect: '{{ $.each.item.path }}'
    next:
      each: delete
      done: report
  delete:
    type: delete_file
    config:
      file: '{{ $.each.item }}'
    next: {}
  report:
    type: http_request
    config:
      method: POST
      url: http://127.0.0.1:24810/report
      body: '{{ [$.read.content, $.each.results] }}'
    next: {}
name: send-files
trigger:
  type: manual
  next: read
