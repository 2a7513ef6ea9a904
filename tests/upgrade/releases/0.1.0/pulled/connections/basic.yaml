kind: http
url: http://127.0.0.1:24810
auth:
  type: basic
  username: shop
