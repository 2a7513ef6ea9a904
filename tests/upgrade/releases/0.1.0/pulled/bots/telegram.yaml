kind: telegram
channel: '-100'
url: http://127.0.0.1:24810/telegram
