kind: http
url: http://127.0.0.1:24810
auth:
  token_url: http://127.0.0.1:24810/token
  client_id: app
  type: oauth2_authorization_code
  authorize_url: http://127.0.0.1:24810/authorize
