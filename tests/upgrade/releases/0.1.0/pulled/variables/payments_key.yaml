secret: true
hosts:
  - '127.0.0.1'
