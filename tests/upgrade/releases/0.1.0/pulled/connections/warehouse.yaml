kind: postgres
url: postgresql://127.0.0.1:24813/stock
auth:
  username: shop
tls: 'off'
