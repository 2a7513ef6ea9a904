kind: smtp
url: smtp://127.0.0.1:24811
sender: Shop <shop@example.com>
